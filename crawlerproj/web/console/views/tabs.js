// A crawler's tabs, in groups by what an editor has come to do.

import { h } from "../dom.js";
import { crawlerHref } from "../routes.js";

const GROUPS = {
  Crawl: ["", "pages", "problems", "history"],
  Data: ["entities", "changes", "connectors", "items"],
  Explore: ["search", "queries", "graph"],
  Manage: ["downloads", "settings"],
};

/** `tabs` maps each key to `{label, needsSpider}`. */
export function tabBar({ name, spider }, tabs, current) {
  const isOffered = (key) => tabs.has(key) && (spider || !tabs.get(key).needsSpider);
  const link = (key) =>
    h("a", { href: crawlerHref(name, key), id: `tab-${key}`, "aria-current": key === current && "page" }, tabs.get(key).label);
  return h("nav.tabs", { "aria-label": "This crawler" }, Object.entries(GROUPS).map(([group, keys]) =>
    h("div", { role: "group", "aria-label": group },
      h("span", { "aria-hidden": "true" }, group), h("div", keys.filter(isOffered).map(link)))));
}
