// One URL: what became of it and why, its text, its changes and the pages that link to it.

import { actionButton, download } from "../actions.js";
import { crawlerPath, get } from "../api.js";
import { h, outsideLink } from "../dom.js";
import { counted, moment, number } from "../format.js";
import { badge, card, facts, later, notice, pageLink } from "../parts.js";
import { explained, plainDetail } from "../words.js";
import { whyBox } from "./pages.js";

const MOST_CHANGES_READ = 1000;
const MOST_CHANGES_SHOWN = 10;

export async function pageTab({ crawler: { spider }, name, query }) {
  if (!query.url) return whyBox(name);
  const why = await get(crawlerPath(name, "why"), { url: query.url });
  const about = (what, more) => get(crawlerPath(name, what), { url: why.url, ...more });
  const feed = await about("changes", { limit: MOST_CHANGES_READ });
  // A page that failed this time may still be stored from an earlier execution.
  const isStored = why.stored;
  return h("div.stack",
    verdict(name, why, spider),
    h("div", { class: isStored ? "columns" : "halves" },
      isStored && h("div.stack",
        card("Text", later(async () => text(name, await about("text")))),
        card("Latest change", later(async () => difference(await about("diff"))))),
      h("div", { class: isStored ? "stack" : "contents" },
        why.requests.length > 0 && requests(why, spider),
        inboundLinks(name, why),
        feed.items.length > 0 && changes(feed),
        why.attempts.length > 0 && attempts(why, spider))),
    whyBox(name));
}

function verdict(name, { url, outcome, reason, detail, depth, found_on }, spider) {
  const { label, advice } = explained(reason ?? outcome, spider);
  return h("section.card.verdict", { "data-tone": outcome ?? "none" },
    h("div.title", h("h2", { tabindex: -1, autofocus: true }, label),
      outcome ? badge(outcome) : badge("none", "Not crawled")),
    h("p", advice),
    facts([
      ["URL", outsideLink(url)],
      found_on && ["Found on", pageLink(name, found_on)],
      depth !== null && ["Distance", depth ? `${counted(depth, "click")} from a start URL` : "A start URL"],
      ["Detail", [plainDetail(detail), reason && [" ", h("code", reason)]]],
    ]));
}

function text(name, { url, title, text, problems }) {
  return h("div.stack",
    problems.map(({ reason, detail }) => notice("paused", "Not all of it could be read:", detail || reason)),
    title ? h("h3", title) : null,
    text
      ? h("div.page-text", { tabindex: 0, role: "group", "aria-label": "The page's text" }, text)
      : h("p.muted", "No text has been read from this page."),
    h("div.buttons", actionButton("Download the original", () => download(name, "content", { url }))));
}

function difference({ before_at, after_at, lines }) {
  if (!before_at) return h("p.muted", "There is only one version, stored on ", moment(after_at), ".");
  const line = (text) => {
    if (text.startsWith("@@")) return h("hr");
    const [tag, said] = { "+": ["ins", "Added: "], "-": ["del", "Removed: "] }[text[0]] ?? ["div"];
    return h(tag, said && h("span.unseen", said), text.slice(1));
  };
  return h("div.stack",
    h("p.muted", "From ", moment(before_at), " to ", moment(after_at)),
    lines.length
      ? h("div.diff", { tabindex: 0, role: "group", "aria-label": "What changed" }, lines.map(line))
      : h("p", "The text is the same in both versions. Only the page's code differs."));
}

function inboundLinks(name, { linked_from, link_count }) {
  const unlisted = link_count - linked_from.length;
  return card("Linked from",
    link_count
      ? h("ul.plain", linked_from.map((url) => h("li", pageLink(name, url))))
      : h("p.muted", "No crawled page links here."),
    unlisted > 0 && h("p.muted", `and ${number(unlisted)} more`));
}

function changes({ items, next }) {
  const shown = next ? items.slice(0, MOST_CHANGES_SHOWN) : items.slice(-MOST_CHANGES_SHOWN).reverse();
  return card(next ? "Earliest changes" : "Changes", h("ul.plain", shown.map(({ outcome, at }) =>
    h("li.row", badge(outcome), h("span.muted", moment(at))))));
}

function requests({ requests }, spider) {
  return card("The spider's requests", h("ol.plain", requests.map(({ method, outcome, reason, at }) =>
    h("li.row", h("code", method), badge(outcome), reason && h("span", explained(reason, spider).label),
      h("span.muted", moment(at))))));
}

function attempts({ attempts }, spider) {
  return card("Attempts", h("ol.plain", attempts.map(({ result, at }) =>
    h("li.row", h("span", explained(result, spider).label), h("span.muted", moment(at))))));
}
