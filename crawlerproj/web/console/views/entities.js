// The records of one type as a table, with filters and downloads.

import { crawlerPath, get } from "../api.js";
import { h, patch } from "../dom.js";
import { counted, number, readablePath, shortened } from "../format.js";
import { listing } from "../listing.js";
import { chips, empty, notice, pageLink, table } from "../parts.js";
import { poll } from "../polling.js";
import { crawlerHref, reload } from "../routes.js";
import { shownValue } from "../values.js";
import { connectorLink } from "./connectors/links.js";
import { SPREADSHEET_NOTE, downloadButton } from "./downloads.js";
import { filterForm, filtersOf } from "./record-filters.js";

const LONGEST_VALUE = 200;

export const typeName = (type) => (type === "faq" ? "FAQ" : type);

/** Types without names, such as offers, mostly repeat columns of other types, so they wait behind a chip. */
function typeChips(name, { types, type: current }, { more }) {
  const shown = types.filter(({ type, minor }) => !minor || more || type === current);
  const to = (type, more) => crawlerHref(name, "entities", { type, more });
  const choices = shown.map(({ type, count }) =>
    ({ text: shortened(typeName(type), 60), count, href: to(type, more), current: type === current }));
  if (shown.length < types.length) choices.push({ text: "More types…", href: to(current, true) });
  return chips("Type", choices);
}

function recordTable(name, { type, columns }, records) {
  const text = (column, { cells }) =>
    (Object.hasOwn(cells, column) ? shortened(shownValue(cells[column]), LONGEST_VALUE) : "");
  const [first = "Record", ...others] = columns.map((column) => column.name);
  const label = `${typeName(type)} records`;
  const isOneSite = new Set(records.map(({ url }) => url.split("/")[2])).size === 1;
  return h("div.items.records", { tabindex: 0, role: "group", "aria-label": label }, table(label, [
    [shortened(first, 60), (record) => h("a.name", { href: crawlerHref(name, "record", { id: record.id }) },
      text(first, record) || `(no ${first})`)],
    ...others.map((column) => [shortened(column, 60), (record) => text(column, record) || null]),
    ["From page", ({ url }) => pageLink(name, url, isOneSite ? readablePath(url) : undefined)],
  ], records));
}

/** Says so while records are being made. Then an empty table fills itself, and another offers to. */
async function progressNotice(name, signal, isEmpty) {
  const place = h("div.contents", { role: "status" });
  let wasBusy = false;
  async function refresh() {
    const { pages_to_process, applying_changes } = await get(crawlerPath(name, "search-status"));
    const isBusy = pages_to_process > 0 || applying_changes;
    if (isBusy) patch(place, notice("running", "Records are being made from the stored pages.", "What you see may still change."));
    else if (wasBusy && isEmpty() && !signal.aborted) reload();
    else if (wasBusy) patch(place, notice("finished", "The records are ready.", null, h("button.button", { type: "button", onclick: reload }, "Show them")));
    wasBusy = isBusy;
  }
  await refresh();
  poll(signal, () => (wasBusy ? 2 : 15), refresh);
  return place;
}

export async function entitiesTab({ crawler, name, query, signal }) {
  const filters = filtersOf(query);
  let total = null;
  const progress = await progressNotice(name, signal, () => total === 0);
  const outline = await get(crawlerPath(name, "table"), { type: query.type, ...filters });
  const { type, types, count, more_columns } = outline;
  total = types.find((each) => each.type === type)?.count ?? 0;
  if (!type) {
    return h("div.stack", progress, h("div.card", empty("No records yet",
      "FAQs, and things that pages describe for search engines, such as products and events, "
      + "appear here soon after they are crawled. For anything else, make a connector.",
      !crawler.spider && h("a.button.primary", { href: crawlerHref(name, "connectors/new") }, "Make a connector"))));
  }
  const list = await listing(crawlerPath(name, "table/rows"), { type, ...filters },
    (records) => recordTable(name, outline, records),
    () => (total
      ? empty("No record fits the filters", "Try fewer words, or another field.", null, "search")
      : empty("No records of this type", "They appear here soon after a page that has them is read.")));
  const offer = (label, format) =>
    downloadButton(`Download ${label}`, name, "export", { format, type, exact_type: true, ...filters });
  return h("div.stack",
    progress,
    h("div.row", typeChips(name, outline, query), connectorLink(crawler, (each) => each.type === type, "Edit the connector")),
    total > 0 && filterForm(name, outline, query),
    h("section.card.flush",
      h("div.table-heading",
        h("h2", { role: "status" }, count < total && `${number(count)} of `, counted(total, "record")),
        count > 0 && h("div.buttons", offer("Excel", "xlsx"), offer("CSV", "csv"))),
      list.element),
    count > 0 && h("p.hint", more_columns > 0 && `${counted(more_columns, "seldom filled column")} not shown here. `,
      "A download has all the records that fit the filters. ", SPREADSHEET_NOTE));
}
