// The pieces that views are made of.

import { h, svg } from "./dom.js";
import { bareUrl, number, sentence, sum } from "./format.js";
import { crawlerHref, reload } from "./routes.js";
import { OUTCOMES } from "./words.js";

const ICONS = {
  empty: "M4 13l2.5-8h11l2.5 8v6H4zM4 13h5l1 2.5h4l1-2.5h5",
  search: "M11 4a7 7 0 100 14 7 7 0 000-14zM16 16l4.5 4.5",
  warning: "M12 4l9 16H3zM12 10v4.5M12 17v.5",
};
const FAILURES = {
  0: "No connection",
  403: "This token does not allow that",
  404: "Not found",
  429: "Too many requests",
};

export const badge = (code, label = sentence(code)) => h("span.badge", { "data-tone": code }, label);
export const loading = () => h("p.loading", { role: "status" }, "Loading…");
export const pageLink = (name, url, label = bareUrl(url), execution = null) =>
  h("a", { href: crawlerHref(name, "page", { url, execution }) }, label);

export function heading(title, subtitle, ...buttons) {
  return h("div.heading",
    h("div", h("h1", { tabindex: -1 }, title), subtitle && h("p.muted", subtitle)),
    h("div.buttons", buttons));
}

export function card(title, ...content) {
  return h("section.card", title && h("h2", title), content);
}

export function notice(tone, title, text, button) {
  return h("div.notice", { "data-tone": tone }, h("p", h("strong", title), " ", text), button);
}

export function empty(title, text, button, icon = "empty") {
  return h("div.empty",
    svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[icon] })),
    h("h2", title), h("p.muted", text), button);
}

export function failure(error, retry = reload) {
  if (error.status === undefined) console.error(error); // Ours, not the server's.
  const again = h("button.button", { type: "button", onclick: retry }, "Try again");
  const title = FAILURES[error.status] ?? "That did not work";
  return h("div", { role: "alert" }, empty(title, sentence(error.message), again, "warning"));
}

/** A place that fills itself, so that a slow or failed call leaves the rest of a view usable. */
export function later(build) {
  const place = h("div");
  const fill = async () => {
    place.replaceChildren(loading());
    place.replaceChildren(await build().catch((error) => failure(error, fill)));
  };
  fill();
  return place;
}

export function stats(...entries) {
  return h("dl.stats", entries.filter(Boolean).map(([label, value, note]) =>
    h("div", h("dt", label), h("dd.figure", value), h("dd.muted", note))));
}

export function facts(entries) {
  return h("dl.facts", entries.filter(Boolean).map(([label, value]) =>
    h("div", h("dt", label), h("dd", value))));
}

/** A column is [heading, cell of an item, class]. The roles outlast a narrow screen's layout. */
export function table(label, columns, items) {
  const headings = columns.map(([title, , look]) =>
    h("th", { scope: "col", role: "columnheader", class: look }, title));
  const row = (item) => h("tr", { role: "row" }, columns.map(([title, cell, look]) =>
    h("td", { role: "cell", "data-label": title, class: look }, h("div", cell(item)))));
  return h("table", { role: "table", "aria-label": label },
    h("thead", h("tr", { role: "row" }, headings)), h("tbody", items.map(row)));
}

/** Links of which one is current. Their ids let the focus stay on one that was followed. */
export function chips(label, choices) {
  return h("nav.chips", { "aria-label": label }, choices.map(({ text, count, href, current }) =>
    h("a", { href, id: `${label}-${text}`.replaceAll(" ", "-"), "aria-current": current && "true" },
      text, count !== undefined && [" ", h("span.count", number(count))])));
}

export function outcomeBar(counts) {
  const total = sum(Object.values(counts));
  let start = 0;
  const pieces = OUTCOMES.filter((outcome) => counts[outcome]).map((outcome) => {
    const width = (100 * counts[outcome]) / total;
    const x = `${start}%`;
    start += width;
    return svg("rect", { x, width: `${width}%`, height: "100%", "data-tone": outcome });
  });
  return svg("svg", { class: "outcome-bar", "aria-hidden": "true" }, pieces);
}

/** One labelled input with its button. */
export function askBox({ id, label, button, onask, ...input }) {
  const field = h("input", { id, type: "text", required: true, autocomplete: "off", ...input });
  const onsubmit = (event) => {
    event.preventDefault();
    onask(field.value.trim());
  };
  return h("form.ask", { onsubmit }, h("label", { for: id }, label),
    h("div", field, h("button.button", { id: `${id}-button` }, button)));
}
