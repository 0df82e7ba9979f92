// Searches a crawler's pages and entities.

import { crawlerPath } from "../api.js";
import { h, highlighted, outsideLink } from "../dom.js";
import { bareUrl, counted, shortened } from "../format.js";
import { listing } from "../listing.js";
import { askBox, badge, empty, later, pageLink } from "../parts.js";
import { crawlerHref, go } from "../routes.js";
import { typeName } from "./entities.js";

const HITS_AT_ONCE = 20;

function hit(name, { url, title, snippet, highlights, type }) {
  return h("li",
    h("div.title", h("h3", pageLink(name, url, shortened(title || bareUrl(url), 200))),
      type !== "page" && badge("running", typeName(type))),
    h("p.address", outsideLink(url, bareUrl(url))),
    h("p", highlighted(snippet, highlights)));
}

async function results({ name, url_count }, q, status) {
  const hint = url_count
    ? "Pages that were only just crawled take a moment to appear."
    : "A spider's pages appear only after a worker or the process command has read them.";
  const list = await listing(crawlerPath(name, "search"), { q, limit: HITS_AT_ONCE },
    (hits) => h("ol.hits", hits.map((item) => hit(name, item))),
    () => empty(`Nothing found for “${q}”`,
      `Try other words. ${hint}`, null, "search"));
  const found = list.items().length;
  status.textContent = found < HITS_AT_ONCE ? counted(found, "result") : "The best results come first";
  return list.element;
}

export async function searchTab({ crawler, name, query: { q } }) {
  const status = h("p.muted", { role: "status" });
  return h("div.stack",
    h("div.card", { role: "search" }, askBox({
      id: "words", type: "search", label: "Search pages and FAQs", button: "Search", value: q,
      placeholder: "A few words, or a whole question",
      onask: (words) => go(crawlerHref(name, "search", { q: words })),
    })),
    q ? status : null,
    h("div.card.flush", q
      ? later(() => results(crawler, q, status))
      : empty("Ask what your customers ask",
        "You get the same answers as a search box on your site would.", null, "search")));
}
