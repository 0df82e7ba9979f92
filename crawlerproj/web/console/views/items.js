// The items that a user's spider yielded, with a column for each field.

import { crawlerPath, get } from "../api.js";
import { h } from "../dom.js";
import { shortened } from "../format.js";
import { listing } from "../listing.js";
import { empty, notice, pageLink, table } from "../parts.js";
import { crawlerHref, reload } from "../routes.js";
import { hasEnded, titleOf } from "../words.js";
import { downloadButton } from "./downloads.js";

const MOST_COLUMNS = 40;
const LONGEST_VALUE = 300;

function asText(value) {
  if (value === null) return "";
  if (Array.isArray(value) && value.every((inner) => typeof inner !== "object")) return value.join(", ");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function itemTable(name, items) {
  const fields = [...new Set(items.flatMap(({ item }) => Object.keys(item)))];
  const cell = (field) => ({ item }) =>
    Object.hasOwn(item, field) && shortened(asText(item[field]), LONGEST_VALUE);
  const columns = [
    ["From page", ({ url }) => (url ? pageLink(name, url) : h("span.muted", "The spider's start"))],
    ...fields.slice(0, MOST_COLUMNS).map((field) => [shortened(field, 40), cell(field)]),
  ];
  return [
    h("div.items", { tabindex: 0, role: "group", "aria-label": "Items" }, table("Items", columns, items)),
    fields.length > MOST_COLUMNS
      && h("p.more.muted", `These are ${MOST_COLUMNS} of ${fields.length} fields. A download has them all.`),
  ];
}

export async function itemsTab({ crawler, name, query: { execution } }) {
  const [summary, list] = await Promise.all([
    execution ? get(crawlerPath(name, `executions/${encodeURIComponent(execution)}`)) : crawler.latest,
    listing(crawlerPath(name, "items"), { execution },
      (items) => itemTable(name, items),
      () => empty("No items", "What the spider's callbacks yield appears here.")),
  ]);
  const offer = (label, format) =>
    downloadButton(`Download ${label}`, name, "export", { format, items: true, execution });
  return h("div.stack",
    execution && notice("skipped", `${titleOf(summary)}.`, "Only the items that it yielded are shown.",
      h("a.button", { href: crawlerHref(name, "items") }, "Show the current items")),
    !hasEnded(summary) && notice("running", "The run has not ended.", "More items may follow.",
      h("button.button", { id: "refresh", type: "button", onclick: reload }, "Refresh")),
    list.items().length > 0 && h("div.buttons", offer("Excel", "xlsx"), offer("CSV", "csv"), offer("JSON Lines", "jsonl")),
    h("div.card.flush", list.element));
}
