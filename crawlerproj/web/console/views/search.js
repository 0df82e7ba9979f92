// Searches a crawler's pages and entities.

import { crawlerPath, get } from "../api.js";
import { h, highlighted, outsideLink } from "../dom.js";
import { bareUrl, counted, shortened } from "../format.js";
import { listing } from "../listing.js";
import { askBox, badge, empty, later, notice, pageLink } from "../parts.js";
import { crawlerHref, go } from "../routes.js";
import { typeName } from "./entities.js";
import { field } from "./fields.js";
import { searchBoxCard } from "./search-box.js";

const HITS_AT_ONCE = 20;
const LONGEST_ANSWER = 2000;

function hit(name, { url, link, title, headings, snippet, highlights, type, answer, pinned }) {
  const section = headings.filter((heading) => heading !== title).join(" › ");
  // The highlights belong to the snippet, which often is the whole answer.
  const text = answer && answer !== snippet ? shortened(answer, LONGEST_ANSWER) : highlighted(snippet, highlights);
  return h("li",
    h("div.title", h("h3", pageLink(name, url, shortened(title || bareUrl(url), 200))),
      type !== "page" && badge("running", typeName(type)),
      answer && badge("new", "Direct answer"), pinned && badge("redirected", "Pinned")),
    section && h("p.name", shortened(section, 300)),
    h("p.address", outsideLink(link, bareUrl(link))),
    h(answer ? "p.answer" : "p", text));
}

async function results({ name, url_count }, asked, status) {
  const hint = url_count
    ? "Pages that were only just crawled take a moment to appear."
    : "A spider's pages appear only after a worker or the process command has read them.";
  const isFiltered = asked.type || asked.language || asked.under;
  const list = await listing(crawlerPath(name, "search"), { ...asked, limit: HITS_AT_ONCE, log: "false" },
    (hits) => h("ol.hits", hits.map((item) => hit(name, item))),
    () => empty(`Nothing found for “${asked.q}”`,
      `Try other words${isFiltered ? ", or fewer filters" : ""}. ${hint}`, null, "search"));
  const found = list.items().length;
  status.textContent = found < HITS_AT_ONCE ? counted(found, "result") : "The best results come first";
  return list.element;
}

function searchForm(name, asked, types) {
  const named = [...new Set([...types, asked.type].filter(Boolean))].map((type) => [type, typeName(type)]);
  const filters = [
    { key: "type", label: "Type", kind: "select", choices: { "": "All", page: "Pages", ...Object.fromEntries(named) } },
    { key: "language", label: "Language", kind: "text", placeholder: "e.g. de" },
    { key: "under", label: "Under this path", kind: "text", placeholder: "e.g. /help" },
  ].map((option) => field(option, asked[option.key]));
  const chosen = () => Object.fromEntries(filters.map(({ key, read }) => [key, read()]));
  const form = askBox({
    id: "words", type: "search", label: "Search pages and FAQs", button: "Search", value: asked.q,
    placeholder: "A few words, or a whole question", maxlength: 500,
    onask: (q) => go(crawlerHref(name, "search", { q, ...chosen() })),
  });
  form.append(h("details.search-filters", { open: Object.values(chosen()).some(Boolean) },
    h("summary", "Filters"), h("div.thirds", filters.map(({ element }) => element))));
  return h("div.card", { role: "search" }, form);
}

function backlog({ pages_to_process, pages_to_embed }) {
  return [
    pages_to_process > 0 && notice("running", `${counted(pages_to_process, "page")} still to be read.`,
      "Search has them, or their changes, after that."),
    pages_to_embed > 0 && notice("running", `${counted(pages_to_embed, "page")} still to be embedded.`,
      "They are found by their words now, and by their meaning after that."),
  ];
}

export async function searchTab({ crawler, name, query: { q, type, language, under } }) {
  const asked = { q, type, language, under };
  const status = h("p.muted", { role: "status" });
  const [state, { items: types }] = await Promise.all([
    get(crawlerPath(name, "search-status")), get(crawlerPath(name, "entity-types"))]);
  return h("div.columns",
    h("div.stack",
      searchForm(name, asked, types.map((found) => found.type)),
      backlog(state),
      q ? status : null,
      h("div.card.flush", q
        ? later(() => results(crawler, asked, status))
        : empty("Ask what your customers ask",
          "You get the same answers as a search box on your site would.", null, "search"))),
    h("div.stack", await searchBoxCard(crawler, state)));
}
