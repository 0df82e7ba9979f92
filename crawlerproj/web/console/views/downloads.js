// Exports, which the browser streams to a file.

import { actionButton, download, toast } from "../actions.js";
import { h } from "../dom.js";

const ITEMS = {
  title: "Items", what: "export",
  formats: [
    ["CSV", "A column for each field, for a spreadsheet", { format: "csv", items: true }],
    ["JSON Lines", "One item a line, for programs", { format: "jsonl", items: true }],
  ],
};
const OFFERS = [
  {
    title: "Pages", what: "export",
    formats: [
      ["CSV", "Addresses, titles and text, for a spreadsheet", { format: "csv" }],
      ["JSON Lines", "The same with Markdown, for programs", { format: "jsonl", markdown: true }],
      ["WARC", "The originals, as a web archive", { format: "warc" }],
    ],
  },
  {
    title: "Entities", what: "export",
    formats: [
      ["CSV", "A column for each field, for a spreadsheet", { format: "csv", entities: true }],
      ["JSON Lines", "One entity a line, for programs", { format: "jsonl", entities: true }],
      ["JSON-LD", "One schema.org graph", { format: "jsonld", entities: true }],
    ],
  },
  {
    title: "Link graph", what: "graph",
    formats: [
      ["HTML", "A page to explore, which works offline", { format: "html" }],
      ["GraphML", "For graph tools such as Gephi", { format: "graphml" }],
      ["JSON", "Nodes and links, for programs", { format: "json" }],
    ],
  },
];

export function downloadButton(label, name, what, query, attributes) {
  return actionButton(label, async () => {
    await download(name, what, query);
    toast("The download is on its way.");
  }, attributes);
}

export async function downloadsTab({ crawler, name }) {
  const offers = crawler.spider ? [ITEMS, ...OFFERS] : OFFERS;
  return h("div.thirds", offers.map(({ title, what, formats }) =>
    h("section.card", h("h2", title), h("ul.offers", formats.map(([label, use, query]) =>
      h("li", h("div", h("p.name", label), h("p.muted", use)),
        downloadButton("Download", name, what, query,
          { "aria-label": `Download ${title.toLowerCase()} as ${label}` })))))));
}
