// The pages that link to a URL, directly or through redirects.

import { actionButton } from "../actions.js";
import { h, replace } from "../dom.js";
import { counted, number } from "../format.js";
import { card, pageLink } from "../parts.js";

const MOST_SHOWN = 1000;

/** Each cell is a URL, so a spreadsheet can take none for a formula. */
function saveAsCsv(name, { url, linked_from }) {
  const rows = [["page", "links_to"], ...linked_from.map((page) => [page, url])];
  const text = rows.map((row) => `${row.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob(text, { type: "text/csv" }));
  h("a", { href, download: `${name}-linking-pages.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** `withAllLinks()` asks why again, for the whole list. */
export function linkingPages(name, why, withAllLinks) {
  const { link_count, redirected_from } = why;
  const links = (urls) => h("ul.plain", urls.map((url) => h("li", pageLink(name, url))));
  const place = h("div.stack");

  function show(urls, mayGrow) {
    const unlisted = link_count - urls.length;
    replace(place, links(urls), unlisted > 0 && h("p.muted", `and ${number(unlisted)} more`),
      h("div.buttons", unlisted > 0 && mayGrow && actionButton("Show more", showMore),
        actionButton("Download the list", async () => saveAsCsv(name, await withAllLinks()))));
  }

  async function showMore() {
    show((await withAllLinks()).linked_from.slice(0, MOST_SHOWN), false);
    place.querySelectorAll("a")[why.linked_from.length]?.focus();
  }

  show(why.linked_from, true);
  return card(link_count ? `Linked from ${counted(link_count, "page")}` : "Linked from",
    link_count ? place : h("p.muted", "No crawled page links here."),
    redirected_from.length > 0 && [h("h3", "Through these redirects"), links(redirected_from)]);
}
