// Lists a site's pages, or reads one, without saving a crawler.

import { actionButton } from "../actions.js";
import { call, get } from "../api.js";
import { h, outsideLink, replace } from "../dom.js";
import { bareUrl, counted, shortened, sum } from "../format.js";
import { listing } from "../listing.js";
import { badge, card, heading, later, notice, table } from "../parts.js";
import { poll } from "../polling.js";
import { go, href } from "../routes.js";
import { STRATEGIES, USABLE, explained, hasEnded } from "../words.js";
import { copyBox } from "./copy-box.js";
import { form } from "./fields.js";
import { urlList } from "./url-list.js";

const STRATEGY = { key: "strategy", label: "What to look at", kind: "cards", usual: "sub", choices: STRATEGIES };
const LIMITS = [
  { key: "exclude", label: "Leave out", kind: "lines", placeholder: "e.g. /cart/*", hint: "Paths to skip, one on each line." },
  { key: "max_pages", label: "Page limit", kind: "number", min: 1, step: 1, usual: 200, required: true },
];

function startForm(signal) {
  const list = urlList();
  return form({
    label: "Try a site", signal,
    content: (add) => [add([list.option, STRATEGY]), h("div.pairs", add(LIMITS))],
    buttons: [h("button.button.primary", "Look")],
    save: async (values) => call("POST", "/v1/maps", { ...values, urls: await list.urls() }),
    onsaved: ({ id }) => go(href(`map/${id}`)),
  }).element;
}

function reading(path, url) {
  return card("As Markdown", later(async () => {
    const page = await get(`${path}/read`, { url });
    return h("div.stack", h("p", outsideLink(page.url, bareUrl(page.url))),
      page.notes.map((note) => notice("paused", "Not all of it could be read:", note)),
      copyBox({ id: "markdown", label: page.title || "Its text", text: page.markdown, rows: 16 }));
  }));
}

function notices({ state, stop_reason, reasons }) {
  return [
    state === "queued" && notice("running", "It waits for a worker.", "If this lasts, ask your operator."),
    stop_reason && notice("paused", "The list may be incomplete.",
      stop_reason === "max_pages" ? "It stopped at your page limit, or at your brand's cap." : explained(stop_reason).advice),
    reasons.map(({ reason, count }) =>
      notice("skipped", `${explained(reason).label}:`, `${counted(count, "address", "addresses")} not listed.`)),
  ];
}

async function mapResult(id, { query, signal }) {
  const path = `/v1/maps/${id}`;
  let map = await get(path);
  const list = await listing(`${path}/pages`, {}, (pages) => table("Pages", [
    ["Page", ({ url, title }) => h("a.name", { href: href(`map/${id}`, { url }) }, shortened(title || bareUrl(url), 200)), "wide"],
    ["Address", ({ url }) => outsideLink(url, bareUrl(url))],
  ], pages), () => null);
  const [status, text] = [h("div.stack"), h("div.contents")];

  function show() {
    const found = sum(USABLE.map((outcome) => map.counts[outcome]));
    replace(status, h("div.title", h("h2", `${counted(found, "page")} found`), badge(map.state)), notices(map));
    const url = query.url ?? (hasEnded(map) && found === 1 && list.items()[0]?.url);
    if (url && !text.firstChild) replace(text, reading(path, url));
  }

  show();
  // Asking about a map keeps it, so that goes on slowly after it has ended.
  poll(signal, () => (hasEnded(map) ? 120 : 2), async () => {
    const hadEnded = hasEnded(map);
    map = await get(path);
    if (hadEnded) return;
    await list.refresh();
    show();
  });
  const discard = actionButton("Discard", async () => {
    await call("DELETE", path);
    go(href("map"));
  });
  return [
    h("a.back", { href: href("map") }, "Try another site"),
    heading(bareUrl(map.url), "Choose a page to read it. This is deleted 15 minutes after you leave.", discard),
    h("div.stack", text, h("section.card", { role: "status" }, status), h("div.card.flush", list.element)),
  ];
}

export async function mapView(context) {
  if (context.parts[1]) return mapResult(context.parts[1], context);
  return [
    heading("Try a site", "See which pages a site has, or read a page or document as Markdown. No crawler is saved."),
    startForm(context.signal),
  ];
}
