// Finds a stored page by its address or title, or among groups of sister pages.

import { call, crawlerPath, get } from "../../api.js";
import { h, replace } from "../../dom.js";
import { bareUrl, counted, readablePath } from "../../format.js";
import { failure } from "../../parts.js";
import { bound, whenTypingEnds } from "./controls.js";

const MOST_SHOWN = 20;

export function storedPages(name, { pages = [], q = "", limit }) {
  const query = new URLSearchParams([["q", q], ["limit", limit], ...pages.map((glob) => ["pages", glob])]);
  return call("GET", `${crawlerPath(name, "editor/pages")}?${query}`);
}

export const groupName = ({ pages, count }) => `${pages.map(readablePath).join(" and ")} (${counted(count, "page")})`;

const choice = (title, note, onclick) =>
  h("li", h("button", { type: "button", onclick }, h("span.name", title), " ", h("span.muted", note)));

/** `onchoose` gets a page's URL and, if a group was chosen, its globs. */
export async function pageChooser(name, onchoose, { withGroups, pages }) {
  const asked = { q: "" };
  const found = h("div");
  const search = async () => {
    const { items, next } = await storedPages(name, { pages, q: asked.q, limit: MOST_SHOWN });
    const none = asked.q ? "No stored page has these words in its address or title." : "No page is stored yet. Wait for the run, or see on the Overview why it found none.";
    replace(found,
      h("ul.page-choices", { "aria-label": "Stored pages" }, items.map(({ url, title }) =>
        choice(title || bareUrl(url), title && bareUrl(url), () => onchoose(url)))),
      h("p.hint", { role: "status" }, next ? `These are the first ${MOST_SHOWN}. Search to find others.` : !items.length && none));
  };
  const update = whenTypingEnds(() => search().catch((error) => replace(found, failure(error, update))));
  const [groups] = await Promise.all([withGroups && get(crawlerPath(name, "editor/groups")), search()]);
  const offer = (title, some) => some?.length > 0 && h("div", h("h3.group", title),
    h("ul.page-choices.groups", { "aria-label": title }, some.map((group) =>
      choice(groupName(group), `Such as ${group.title || bareUrl(group.url)}`, () => onchoose(group.url, group.pages)))));
  return h("div.stack",
    offer("Pages that each have one record", groups?.items?.filter(({ is_list }) => !is_list)),
    offer("Lists that go on over several pages", groups?.items?.filter(({ is_list }) => is_list)),
    h("div",
      withGroups && h("h3.group", "Or any page, such as one that lists many"),
      bound("page-search", asked, { key: "q", label: "Search by address or title", kind: "text" }, update)),
    found);
}
