// The records of one type as a table, with filters and downloads.

import { crawlerPath, get } from "../api.js";
import { h } from "../dom.js";
import { counted, number, shortened } from "../format.js";
import { listing } from "../listing.js";
import { chips, empty, pageLink, table } from "../parts.js";
import { crawlerHref } from "../routes.js";
import { shownValue } from "../values.js";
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
  return h("div.items.records", { tabindex: 0, role: "group", "aria-label": label }, table(label, [
    [shortened(first, 60), (record) => h("a.name", { href: crawlerHref(name, "record", { id: record.id }) },
      text(first, record) || `(no ${first})`)],
    ...others.map((column) => [shortened(column, 60), (record) => text(column, record) || null]),
    ["From page", ({ url }) => pageLink(name, url)],
  ], records));
}

export async function entitiesTab({ name, query }) {
  const filters = filtersOf(query);
  const outline = await get(crawlerPath(name, "table"), { type: query.type, ...filters });
  const { type, types, count, more_columns } = outline;
  if (!type) {
    return h("div.card", empty("No records yet",
      "FAQs, and things that pages describe for search engines, such as products and events, "
      + "appear here soon after they are crawled. For anything else, make a connector."));
  }
  const total = types.find((each) => each.type === type)?.count ?? 0;
  const list = await listing(crawlerPath(name, "table/rows"), { type, ...filters },
    (records) => recordTable(name, outline, records),
    () => (total
      ? empty("No record fits the filters", "Try fewer words, or another field.", null, "search")
      : empty("No records of this type", "They appear here soon after a page that has them is read.")));
  const offer = (label, format) =>
    downloadButton(`Download ${label}`, name, "export", { format, type, exact_type: true, ...filters });
  return h("div.stack",
    typeChips(name, outline, query),
    total > 0 && filterForm(name, outline, query),
    h("section.card.flush",
      h("div.table-heading",
        h("h2", { role: "status" }, count < total && `${number(count)} of `, counted(total, "record")),
        count > 0 && h("div.buttons", offer("Excel", "xlsx"), offer("CSV", "csv"))),
      list.element),
    count > 0 && h("p.hint", more_columns > 0 && `${counted(more_columns, "seldom filled column")} not shown here. `,
      "A download has all the records that fit the filters. ", SPREADSHEET_NOTE));
}
