// How the next execution shares its pages between the sites.

import { crawlerPath } from "../api.js";
import { h } from "../dom.js";
import { number } from "../format.js";
import { listing } from "../listing.js";
import { empty, notice, pageLink, table } from "../parts.js";
import { crawlerHref } from "../routes.js";

const URLS_SHOWN = 3;

export async function planTab({ crawler, name }) {
  const columns = [
    ["Site", ({ site }) => h("span.name", site)],
    ["Its first pages", ({ urls }) => urls.slice(0, URLS_SHOWN).map((url) => h("p", pageLink(name, url))), "wide"],
    ["Planned addresses", ({ urls }) => number(urls.length), "numeric"],
    ["Most pages", ({ budget }) => number(budget), "numeric"],
  ];
  const list = await listing(crawlerPath(name, "plan"), {}, (jobs) => table("Plan", columns, jobs),
    () => empty("No plan", "This crawler's spider chooses what to fetch."));
  return h("div.stack",
    !crawler.budget && !crawler.spider && notice("skipped", "This crawler has no page budget.",
      "With one, the sites that matter most in the link graph get the most pages.",
      h("a.button", { href: crawlerHref(name, "settings") }, "Settings")),
    h("section.card.flush", h("h2", "The next run's plan"), list.element));
}
