// Exports, which the browser streams to a file.

import { actionButton, download, toast } from "../actions.js";
import { h } from "../dom.js";
import { field } from "./fields.js";

export const SPREADSHEET_NOTE = "In Excel and CSV files, a text of over 32,000 characters is cut, and its cell "
  + "ends in “[cut from … characters]”. Choose Excel to keep phone numbers and codes as they are.";

const ITEMS = {
  title: "Items", what: "export", query: { items: true },
  formats: [
    ["Excel", "A column for each field", { format: "xlsx" }],
    ["CSV", "The same, for other programs to import", { format: "csv" }],
    ["JSON Lines", "One item a line, for programs", { format: "jsonl" }],
  ],
};
const OFFERS = [
  {
    title: "Records", what: "export", query: { entities: true },
    formats: [
      ["Excel", "A sheet for each type, and a column for each field", { format: "xlsx" }],
      ["CSV", "All types in one table, for other programs to import", { format: "csv" }],
      ["JSON Lines", "One record a line, for programs", { format: "jsonl" }],
      ["JSON-LD", "One schema.org graph", { format: "jsonld" }],
    ],
  },
  {
    title: "Pages", what: "export",
    note: "Only the WARC file has duplicates and other pages that are left out of search, so the others may list fewer pages than the Overview.",
    formats: [
      ["Excel", "Addresses, titles and text", { format: "xlsx" }],
      ["CSV", "The same, for other programs to import", { format: "csv" }],
      ["JSON Lines", "Whole texts, also as Markdown, for programs", { format: "jsonl", markdown: true }],
      ["Chunks", "One section a line, for an AI assistant", { format: "jsonl", chunks: true }],
      ["WARC", "The originals, as a web archive", { format: "warc" }],
    ],
  },
  {
    title: "Link graph", what: "graph",
    formats: [
      ["HTML", "A page to explore, which works offline", { format: "html" }],
      ["GraphML", "For graph tools such as Gephi", { format: "graphml" }],
      ["JSON", "Nodes and links, for programs", { format: "json" }],
    ],
    options: [
      { key: "sites", label: "One node for each site", kind: "switch" },
      { key: "linked", label: "Also addresses that are only linked to", kind: "switch" },
      { key: "top", label: "Only this many, the most central", kind: "number", min: 1, max: 1e9, step: 1, placeholder: "All" },
    ],
  },
];

async function save(name, what, query) {
  await download(name, what, query);
  toast("The download is on its way.");
}

export const downloadButton = (label, name, what, query, attributes) =>
  actionButton(label, () => save(name, what, query), attributes);

function offer(name, { title, what, query, formats, options = [], note }) {
  const fields = options.map((option) => field(option));
  const start = (format) => fields.every(({ input }) => input.reportValidity())
    && save(name, what, { ...query, ...format, ...Object.fromEntries(fields.map(({ key, read }) => [key, read()])) });
  return h("section.card", h("h2", title),
    h("ul.offers", formats.map(([label, use, format]) =>
      h("li", h("div", h("p.name", label), h("p.muted", use)),
        actionButton("Download", () => start(format), { "aria-label": `Download ${title.toLowerCase()} as ${label}` })))),
    fields.map(({ element }) => element),
    note && h("p.hint", note));
}

export async function downloadsTab({ crawler, name }) {
  const offers = crawler.spider ? [ITEMS, ...OFFERS] : OFFERS;
  return h("div.stack",
    h("p.muted", SPREADSHEET_NOTE, " JSON Lines are never cut."),
    h("div.thirds", offers.map((each) => offer(name, each))));
}
