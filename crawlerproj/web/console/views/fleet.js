// For the operator: workers, sites that wait, and each brand's share.

import { get } from "../api.js";
import { h, patch } from "../dom.js";
import { counted, duration, number, sentence, sum } from "../format.js";
import { badge, heading, notice, stats, table } from "../parts.js";
import { poll } from "../polling.js";
import { readableUrl } from "../readable-url.js";
import { crawlerHref, href } from "../routes.js";

const meter = (label, value, max, text) =>
  h("div.progress", h("progress", { value, max: max || 1, "aria-label": label }), h("span", text));
const orDash = (value) => (value === null ? "–" : number(value));
const MAPS = "_map"; // The server's owner of the crawls that save no crawler.

const BRANDS = [
  ["Brand", ({ brand }) => (brand === MAPS ? "Sites being tried" : h("a.name", { href: href(`brands/${brand}`, { brand }) }, brand))],
  ["Share of the fleet", ({ share }) => meter("Share", share, 1, `${Math.round(share * 100)}%`), "wide"],
  ["Runs", (b) => number(b.executions), "numeric"],
  ["Open requests", (b) => number(b.open), "numeric"],
];
const WORKERS = [
  ["Worker", (w) => [h("p.name", `${w.host}:${w.pid}`),
    h("p.muted", `Serves ${w.serves}${w.coordinator ? ", and coordinates" : ""}`)]],
  ["Slots in use", (w) => meter("Slots in use", w.open, w.slots, `${w.open} of ${w.slots}`), "wide"],
  ["Sites", (w) => number(w.sites), "numeric"],
  ["State", (w) => badge(w.state), "numeric"],
];
const SITES = [
  ["Site", (s) => h("span.name", readableUrl(s.site))],
  ["Because it", (s) => s.why, "wide"],
  ["Crawler", (s) => s.crawler],
  ["Waits for", (s) => (s.seconds ? duration(s.seconds) : "–"), "numeric"],
];
const EXECUTIONS = [
  ["Crawler", ({ crawler, brand, execution }) => (brand === MAPS ? "A site being tried"
    : h("a.name", { href: crawlerHref(crawler, "", { brand, execution }) }, crawler))],
  ["Brand", ({ brand, crawler }) => (brand !== MAPS ? brand : crawler.includes("+") ? crawler.split("+")[0] : "–")],
  ["Status", (e) => [badge(e.state, sentence(e.state) + (e.kind === "fast" ? " (fast pass)" : "")),
    e.needs_its_spider && h("p.muted", "Waits for its scrapy command")]],
  ["Done", (e) => orDash(e.done), "numeric"],
  ["To go", (e) => orDash(e.queued), "numeric"],
];

function section(title, columns, items, whenEmpty) {
  return h("section.card.flush", h("h2", title),
    items.length ? table(title, columns, items) : h("p.none.muted", whenEmpty));
}

function draw({ unfinished, executions, workers, waiting, brands }) {
  const total = (key) => number(sum(workers.map((worker) => worker[key])));
  const listed = unfinished > executions.length ? `The oldest ${executions.length} unfinished` : "Unfinished";
  return [
    h("section.card",
      !workers.length && notice("failed", "No worker is alive.",
        ["Nothing is crawled until you start one with ", h("code", "crawlerproj worker"), "."]),
      stats(
        ["Workers", number(workers.length), `on ${counted(new Set(workers.map((w) => w.host)).size, "machine")}`],
        ["Open requests", total("open"), `of ${total("slots")} slots`],
        ["Runs", number(unfinished), "have not ended"],
        ["Sites", total("sites"), "are being read"])),
    section("Brands", BRANDS, brands, "No brand is crawling."),
    section("Workers", WORKERS, workers, "None is alive."),
    section("Throttled sites", SITES, waiting, "No site is being waited for."),
    section(`${listed} runs`, EXECUTIONS, executions, "Every run has ended."),
  ];
}

export async function fleetView({ signal }) {
  const element = h("div.stack");
  const refresh = async () => patch(element, draw(await get("/v1/fleet")));
  await refresh();
  poll(signal, () => 3, refresh);
  return [heading("Fleet", "What the workers are doing now, for all brands."), element];
}
