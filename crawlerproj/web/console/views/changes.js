// The feed, newest first: records by field, or pages.

import { crawlerPath, get } from "../api.js";
import { h } from "../dom.js";
import { moment, shortened } from "../format.js";
import { listing } from "../listing.js";
import { badge, chips, empty, facts, pageLink, table } from "../parts.js";
import { crawlerHref } from "../routes.js";
import { shownValue } from "../values.js";

const LONGEST_VALUE = 500;
const shown = (value) => shortened(shownValue(value), LONGEST_VALUE);

function difference({ before, after }) {
  return h("div.diff",
    before !== null && h("del", h("span.unseen", "Before: "), shown(before)),
    after !== null && h("ins", h("span.unseen", "After: "), shown(after)));
}

function recordChange(name, { entity, type, title, url, outcome, at, fields }, withLink) {
  return h("li",
    h("div.title",
      withLink && h("h3", outcome === "removed" ? title : h("a", { href: crawlerHref(name, "record", { id: entity }) }, title)),
      badge(outcome), h("span.muted", type, " · ", moment(at))),
    h("p.address", pageLink(name, url)),
    facts(Object.entries(fields).map(([key, sides]) => [key, difference(sides)])));
}

export function recordChanges(name, entity) {
  return listing(crawlerPath(name, "changes"), { entities: true, entity, newest_first: true },
    (changes) => h("ul.hits", changes.map((change) => recordChange(name, change, !entity))),
    () => empty("No changes", "New, changed and removed records are listed here when a run has ended."));
}

function pageChanges(name) {
  const columns = [
    ["Page", ({ url }) => pageLink(name, url), "widest"],
    ["Change", ({ outcome }) => badge(outcome)],
    ["When", ({ at }) => moment(at)],
  ];
  return listing(crawlerPath(name, "changes"), { newest_first: true },
    (changes) => table("Changed pages", columns, changes),
    () => empty("No changes", "New, changed and removed pages are listed here."));
}

export async function changesTab({ name, parts: [, , , chosen] }) {
  const of = chosen ?? ((await get(crawlerPath(name, "changes"), { entities: true, limit: 1 })).items.length ? "records" : "pages");
  const list = await (of === "pages" ? pageChanges(name) : recordChanges(name));
  const choice = (text, value) => ({ text, href: crawlerHref(name, `changes/${value}`), current: of === value });
  return h("div.stack",
    chips("Changes", [choice("Records", "records"), choice("Pages", "pages"), { text: "Held", href: crawlerHref(name, "review") }]),
    h("div.card.flush", list.element));
}
