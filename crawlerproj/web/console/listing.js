// A list from the API that grows by a page at a time.

import { actionButton } from "./actions.js";
import { get } from "./api.js";
import { h, patch } from "./dom.js";
import { number } from "./format.js";

/** `draw` gets all the items so far. `refresh` reads as many pages again as are shown. */
export async function listing(path, query, draw, whenEmpty) {
  const element = h("div");
  let items = [];
  let next = null;
  let pages = 1;

  function show() {
    const more = next && actionButton("Show more", showMore);
    const footer = h("div.more", { tabindex: -1 },
      h("span.muted", { role: "status" }, `${number(items.length)} shown`), more);
    patch(element, items.length || next ? [draw(items), (next || pages > 1) && footer] : whenEmpty());
  }

  async function showMore() {
    const page = await get(path, { ...query, cursor: next });
    [items, next, pages] = [[...items, ...page.items], page.next, pages + 1];
    show();
    if (!next) element.lastChild.focus({ preventScroll: true }); // Its button has gone.
  }

  async function refresh() {
    const wanted = pages;
    const fresh = [];
    let cursor = null;
    for (let n = 0; n < wanted && (cursor || !n); n++) {
      const page = await get(path, { ...query, cursor });
      fresh.push(...page.items);
      cursor = page.next;
    }
    if (wanted === pages) [items, next] = [fresh, cursor];
    show();
  }

  await refresh();
  return { element, refresh, items: () => items };
}
