// A brand's crawlers, with their last result and next run.

import { h } from "../dom.js";
import { appointment, bareUrl, counted, fromNow, number, sum } from "../format.js";
import { listing } from "../listing.js";
import { badge, empty, heading, outcomeBar, table } from "../parts.js";
import { poll } from "../polling.js";
import { crawlerHref, href } from "../routes.js";
import { USABLE, hasEnded } from "../words.js";
import { incidentMarks } from "./alerts.js";

export function startOf({ urls, url_count, spider }) {
  const more = url_count > 1 ? ` and ${number(url_count - 1)} more` : "";
  return [spider && `Scrapy spider ${spider}`, url_count && bareUrl(urls[0]) + more].filter(Boolean).join(" · ");
}

export function resultOf({ counts, items }) {
  const usable = sum(USABLE.map((outcome) => counts[outcome]));
  const others = ["new", "changed", "removed", "failed"].filter((outcome) => counts[outcome]);
  const words = [counted(usable, "page"), ...others.map((o) => `${number(counts[o])}\u00a0${o}`)];
  if (items) words.unshift(counted(items, "item"));
  return [words.join(" · "), outcomeBar(counts)];
}

export function nextRunOf({ next_run, schedule_waits, latest }) {
  if (schedule_waits && !hasEnded(latest)) return `waits for the ${latest.state === "paused" ? "paused" : "current"} one to end`;
  return Date.parse(next_run) > Date.now() ? appointment(next_run) : "due now";
}

function statusOf({ latest, fast_crawl }) {
  if (!latest) return badge("none", "Never run");
  return [badge(latest.state), fast_crawl && latest.fast_passes_stopped && h("p", badge("paused", "Fast passes paused"))];
}

const COLUMNS = [
  ["Crawler", (crawler) => [
    h("a.name", { href: crawlerHref(crawler.name), id: `crawler-${crawler.name}` }, crawler.name),
    h("p.muted", startOf(crawler)),
    incidentMarks(crawler),
  ], "wide"],
  ["Status", statusOf],
  ["Last result", ({ latest }) => (latest ? resultOf(latest) : "–")],
  ["Last run", ({ latest }) => (latest ? fromNow(latest.ended_at ?? latest.created_at) : "–")],
  ["Next run", (crawler) => (crawler.next_run ? nextRunOf(crawler) : h("span.muted", "Not scheduled"))],
];

export async function crawlersView({ me, signal }) {
  const create = (label) => h("a.button.primary", { href: href("new") }, label);
  const list = await listing("/v1/crawlers", {},
    (crawlers) => table("Crawlers", COLUMNS, crawlers),
    () => empty("No crawlers yet",
      "A crawler reads a site, stores its pages and makes them searchable. All it needs is a URL.",
      create("Create your first crawler")));
  const isBusy = ({ latest }) => latest && !hasEnded(latest);
  poll(signal, () => (list.items().some(isBusy) ? 3 : 15), list.refresh);
  return [
    heading("Crawlers", `The sites that are read for the brand ${me.brand}.`,
      h("a.button", { href: href("import") }, "Import"), create("New crawler")),
    h("div.card.flush", list.element),
  ];
}
