// One record: each value with the page and version that it came from, and how it has changed.

import { actionButton, download } from "../actions.js";
import { crawlerPath, get } from "../api.js";
import { h } from "../dom.js";
import { moment, shortened } from "../format.js";
import { badge, later, pageLink, table } from "../parts.js";
import { crawlerHref } from "../routes.js";
import { shownValue } from "../values.js";
import { recordChanges } from "./changes.js";

export async function recordTab({ name, query: { id = "" } }) {
  const { type, fields, sources } = await get(crawlerPath(name, `entities/${encodeURIComponent(id)}`));
  const version = ({ url, hash, stored_at }) => hash && [stored_at && moment(stored_at), " ",
    actionButton("Download", () => download(name, "content", { url, version: hash }), { class: "small" })];
  const columns = [
    ["Field", ([key]) => key],
    ["Value", ([key, { held }]) => [shortened(shownValue(fields[key]), 2000), " ",
      held && h("a", { href: crawlerHref(name, "review") }, badge("paused", "No longer on the page"))]],
    ["From the page", ([, { url }]) => pageLink(name, url)],
    ["Since its version of", ([, source]) => version(source)],
  ];
  const title = shownValue(fields.name ?? fields.question ?? fields.headline ?? fields.title);
  return h("div.stack",
    h("a.back", { href: crawlerHref(name, "entities", { type }) }, `All ${type} records`),
    h("section.card.flush.record", h("h2", shortened(title, 200) || `${type} record`), table("Values", columns, Object.entries(sources))),
    h("section.card.flush", h("h2", "Its changes"), later(async () => (await recordChanges(name, id)).element)));
}
