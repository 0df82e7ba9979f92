// An execution's URLs, filtered by outcome and reason.

import { crawlerPath, get } from "../api.js";
import { h } from "../dom.js";
import { bareUrl, fromNow, sentence, shortened, sum } from "../format.js";
import { listing } from "../listing.js";
import { askBox, badge, chips, empty, notice, pageLink, table } from "../parts.js";
import { crawlerHref, go, reload } from "../routes.js";
import { OUTCOMES, explained, hasEnded, titleOf } from "../words.js";

export function whyBox(name, { value, error } = {}) {
  return h("div.card", askBox({
    id: "why", label: "Why not this URL?", button: "Explain", inputmode: "url",
    placeholder: "Any URL, or /a/path", value,
    autofocus: Boolean(error), "aria-invalid": error && "true", "aria-describedby": error && "why-error",
    onask: (url) => go(crawlerHref(name, "page", { url })),
  }), error && h("p.error", { id: "why-error", role: "alert" }, error));
}

const WARNINGS = {
  empty_shell: "Looks empty without JavaScript",
  soft_404: "The site's “not found” page",
  blocked: "A notice instead of a page",
};

function noteOn({ reason, redirects_to, warning }, spider) {
  if (reason) return explained(reason, spider).label;
  if (redirects_to) return `To ${bareUrl(redirects_to)}`;
  return WARNINGS[warning] ?? null;
}

function filters(name, { counts, reasons, spider }, { execution, outcome, reason }) {
  const choice = (text, count, filter, current) =>
    ({ text, count, current, href: crawlerHref(name, "pages", { execution, ...filter }) });
  const groups = reasons.filter((group) => !outcome || group.outcome === outcome);
  const countOf = (code) => sum(groups.filter((g) => g.reason === code).map((g) => g.count));
  const codes = [...new Set(groups.map((group) => group.reason))];
  return h("div.filters",
    chips("Outcome", [
      choice("All", sum(Object.values(counts)), {}, !outcome),
      ...OUTCOMES.filter((o) => counts[o] || o === outcome).map((o) =>
        choice(sentence(o), counts[o], { outcome: o }, o === outcome)),
    ]),
    codes.length > 0 && chips("Reason", [
      choice("Any reason", undefined, { outcome }, !reason),
      ...codes.map((code) =>
        choice(explained(code, spider).label, countOf(code), { outcome, reason: code }, code === reason)),
    ]));
}

export async function pagesTab({ crawler, name, query }) {
  const { execution, outcome, reason } = query;
  const columns = [
    ["Page", ({ url, title }) => [
      h("p.name", pageLink(name, url, shortened(title || bareUrl(url), 200), execution)),
      title ? h("p.muted", bareUrl(url)) : null,
    ], "wide"],
    crawler.spider && ["Method", (row) => row.method ?? "GET"],
    ["Outcome", (row) => badge(row.outcome)],
    ["Reason", (row) => noteOn(row, crawler.spider)],
    ["Checked", (row) => fromNow(row.at), "numeric"],
  ].filter(Boolean);
  const [summary, list] = await Promise.all([
    execution ? get(crawlerPath(name, `executions/${encodeURIComponent(execution)}`)) : crawler.latest,
    listing(crawlerPath(name, "pages"), { execution, outcome, reason },
      (rows) => table("Pages", columns, rows),
      () => empty("No pages here", "This run has recorded no URL that fits the filter.")),
  ]);
  const isEarlier = summary.execution !== crawler.latest.execution;
  return h("div.stack",
    whyBox(name),
    isEarlier && notice("skipped", `${titleOf(summary)}.`, "This is not the latest run.",
      h("a.button", { href: crawlerHref(name, "pages") }, "Show the latest")),
    !hasEnded(summary) && notice("running", "The run has not ended.", "More pages may follow.",
      h("button.button", { id: "refresh", type: "button", onclick: reload }, "Refresh")),
    filters(name, summary, query),
    h("div.card.flush", list.element));
}
