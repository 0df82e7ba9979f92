// FAQs, products and whatever else the pages describe.

import { crawlerPath, get } from "../api.js";
import { h } from "../dom.js";
import { shortened, sum } from "../format.js";
import { listing } from "../listing.js";
import { badge, chips, empty, facts, pageLink } from "../parts.js";
import { crawlerHref } from "../routes.js";

const TITLE_FIELDS = ["question", "name", "headline", "title"];
const LONGEST_VALUE = 2000;

export const typeName = (type) => (type === "faq" ? "FAQ" : type);

function asText(value) {
  if (Array.isArray(value)) return value.map(asText).join(", ");
  if (typeof value !== "object") return String(value);
  const own = Object.entries(value ?? {}).filter(([key]) => !key.startsWith("@"));
  return own.map(([key, inner]) => `${key}: ${asText(inner)}`).join(" · ");
}

function entity(name, { type, url, fields }) {
  const titleField = TITLE_FIELDS.find((key) => fields[key]);
  const shown = (value) => shortened(asText(value), LONGEST_VALUE);
  const others = Object.entries(fields).filter(([key]) => key !== titleField);
  return h("li",
    h("div.title", h("h3", titleField ? shown(fields[titleField]) : typeName(type)),
      titleField && badge("running", typeName(type))),
    h("p.address", pageLink(name, url)),
    type === "faq" && fields.answer
      ? h("p", shown(fields.answer))
      : facts(others.map(([key, value]) => [key, shown(value)])));
}

export async function entitiesTab({ name, query: { type } }) {
  const [{ items: types }, list] = await Promise.all([
    get(crawlerPath(name, "entity-types"), { limit: 1000 }),
    listing(crawlerPath(name, "entities"), { type },
      (entities) => h("ul.hits", entities.map((item) => entity(name, item))),
      () => empty("No entities found",
        "FAQs, and things that pages describe for search engines, such as products and events, "
        + "appear here soon after they are crawled.")),
  ]);
  const choice = (text, count, value) =>
    ({ text, count, href: crawlerHref(name, "entities", { type: value }), current: value === type });
  return h("div.stack",
    types.length > 0 && chips("Type", [
      choice("All", sum(types.map(({ count }) => count))),
      ...types.map((found) => choice(typeName(found.type), found.count, found.type)),
    ]),
    h("div.card.flush", list.element));
}
