// One URL: what became of it and why, its text, its changes and the pages that link to it.

import { actionButton, download } from "../actions.js";
import { crawlerPath, get } from "../api.js";
import { h, outsideLink, replace } from "../dom.js";
import { counted, moment, sentence } from "../format.js";
import { badge, card, facts, later, notice, pageLink } from "../parts.js";
import { readableUrl } from "../readable-url.js";
import { crawlerHref } from "../routes.js";
import { explained, plainDetail, titleOf } from "../words.js";
import { copyBox } from "./copy-box.js";
import { difference } from "./difference.js";
import { linkingPages } from "./linking-pages.js";
import { whyBox } from "./pages.js";

const MOST_CHANGES_READ = 1000;
const MOST_CHANGES_SHOWN = 10;
const UNKNOWN = ["not_linked", "out_of_scope"];
const STORED_ELSEWHERE = { label: "Stored under a slightly different address", advice: "The crawler knows this page as the one below." };

export async function pageTab({ crawler: { spider, latest }, name, query: { url, execution } }) {
  if (!url) return whyBox(name);
  const explain = (more) => get(crawlerPath(name, "why"), { url, execution, ...more });
  let why;
  try {
    why = await explain();
  } catch (error) {
    if (error.field !== "url") throw error;
    return whyBox(name, { value: url, error: sentence(error.message.replace(/^url: /, "")) });
  }
  const isEarlier = execution && execution !== latest.execution;
  const about = (what, more) => get(crawlerPath(name, what), { url: why.url, ...more });
  const feed = await about("changes", { limit: MOST_CHANGES_READ });
  // A page that failed this time may still be stored from an earlier execution.
  const isStored = why.stored;
  return h("div.stack",
    isEarlier && notice("skipped", `${titleOf(await get(crawlerPath(name, `executions/${encodeURIComponent(execution)}`)))}.`,
      "The result and the attempts are from then. The text and the links are the latest.",
      h("a.button", { href: crawlerHref(name, "page", { url }) }, "Show the latest")),
    verdict(name, why, spider),
    h("div", { class: isStored ? "columns" : "halves" },
      isStored && h("div.stack",
        card("Text", later(async () => text(name, await about("text")))),
        card("Latest change", later(async () => difference(await about("diff"), () => about("diff", { source: true }))))),
      h("div", { class: isStored ? "stack" : "contents" },
        why.requests.length > 0 && requests(why, spider),
        linkingPages(name, why, () => explain({ all_links: true })),
        feed.items.length > 0 && changes(feed),
        why.attempts.length > 0 && attempts(why, spider))),
    whyBox(name));
}

function verdict(name, { url, outcome, reason, detail, depth, found_on, redirected_from, stored_as, checked_at }, spider) {
  const { label, advice } = stored_as && UNKNOWN.includes(reason) ? STORED_ELSEWHERE : explained(reason ?? outcome, spider);
  return h("section.card.verdict", { "data-tone": outcome ?? "none" },
    h("div.title", h("h2", { tabindex: -1, autofocus: true }, label),
      outcome ? badge(outcome) : badge("none", "Not crawled")),
    h("p", advice),
    facts([
      ["URL", outsideLink(url)],
      stored_as && ["Stored as", pageLink(name, stored_as, readableUrl(stored_as))],
      found_on && [redirected_from.includes(found_on) ? "Redirected from" : "Found on", pageLink(name, found_on)],
      checked_at && ["Checked", moment(checked_at)],
      depth !== null && ["Distance", depth ? `${counted(depth, "click")} from a start URL` : "A start URL"],
      ["Detail", h("span", { title: reason }, plainDetail(detail))],
    ]));
}

function text(name, { url, title, text, problems }) {
  const markdown = h("div.contents");
  async function showMarkdown() {
    const page = await get(crawlerPath(name, "text"), { url, markdown: true });
    replace(markdown, copyBox({ id: "markdown", label: "As Markdown", text: page.text, rows: 12 }));
    markdown.querySelector("textarea").focus();
  }
  return h("div.stack",
    problems.map(({ reason, detail }) => notice("paused", "Not all of it could be read:", detail || reason)),
    title ? h("h3", title) : null,
    text
      ? h("div.page-text", { tabindex: 0, role: "group", "aria-label": "The page's text" }, text)
      : h("p.muted", "No text has been read from this page."),
    h("div.buttons", actionButton("Download the original", () => download(name, "content", { url })),
      text ? actionButton("Show as Markdown", showMarkdown) : null),
    markdown);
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
