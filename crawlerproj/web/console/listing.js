// A list from the API that grows by a page at a time.

import { actionButton } from "./actions.js";
import { get } from "./api.js";
import { h, patch } from "./dom.js";
import { number } from "./format.js";
import { listed } from "./revisits.js";

const MOST_AT_ONCE = 1000;

/** `draw` gets all the items so far. `refresh` reads as many again as are shown, and so does Back. */
export async function listing(path, query, draw, whenEmpty) {
  const element = h("div");
  let items = [];
  let next = null;
  const [lengths, key] = [listed(), JSON.stringify([path, query])];
  const wantedItems = () => lengths.get(key) ?? 0; // It is 0 until more than one page is asked for.

  function show() {
    const more = next && actionButton("Show more", showMore);
    const footer = h("div.more", { tabindex: -1 },
      h("span.muted", { role: "status" }, `${number(items.length)} shown`), more);
    patch(element, items.length || next ? [draw(items), (next || wantedItems() > 0) && footer] : whenEmpty());
  }

  async function showMore() {
    const page = await get(path, { ...query, cursor: next });
    [items, next] = [[...items, ...page.items], page.next];
    lengths.set(key, items.length);
    show();
    if (!next) element.lastChild.focus({ preventScroll: true }); // Its button has gone.
  }

  async function refresh() {
    const wanted = wantedItems();
    const fresh = [];
    let cursor = null;
    do {
      const limit = fresh.length ? Math.min(wanted - fresh.length, MOST_AT_ONCE) : query.limit;
      const page = await get(path, { ...query, cursor, limit });
      fresh.push(...page.items);
      cursor = page.next;
    } while (cursor && fresh.length < wanted);
    if (wanted === wantedItems()) [items, next] = [fresh, cursor];
    show();
  }

  await refresh();
  return { element, refresh, items: () => items };
}
