// What the latest change did to a page: to its text, and to what a reader does not see.

import { actionButton } from "../actions.js";
import { h, replace } from "../dom.js";
import { counted, moment } from "../format.js";
import { readableUrl } from "../readable-url.js";

const KINDS = {
  description: "Description", canonical: "Preferred address", meta: "Tag for other sites",
  data: "Structured data", link: "Link", image: "Image", attribute: "Markup",
};

function line(text) {
  if (text.startsWith("@@")) return h("hr");
  const [tag, said] = { "+": ["ins", "Added: "], "-": ["del", "Removed: "] }[text[0]] ?? ["div"];
  return h(tag, said && h("span.unseen", said), text.slice(1));
}

const box = (label, ...content) => h("div.diff", { tabindex: 0, role: "group", "aria-label": label }, content);

function detail({ kind, name, before, after }) {
  const signed = (sign) => (value) => line(sign + readableUrl(value));
  return [h("div", h("strong", KINDS[kind] ?? kind), name && ` · ${name}`), before.map(signed("-")), after.map(signed("+"))];
}

function code(compareCode) {
  const place = h("div", h("div.buttons", actionButton("Compare the code", async () => {
    const { lines } = await compareCode();
    replace(place, lines.length ? box("What changed in the code", lines.map(line)) : h("p", { tabindex: -1 }, "No line of it differs."));
    place.firstChild.focus();
  })));
  return place;
}

export function difference({ before_at, after_at, lines, details, detail_count }, compareCode) {
  if (!before_at) return h("p.muted", "There is only one version, stored on ", moment(after_at), ".");
  const unlisted = detail_count - details.length;
  return h("div.stack",
    h("p.muted", "From ", moment(before_at), " to ", moment(after_at)),
    lines.length > 0 && box("What changed", lines.map(line)),
    details.length > 0 && box("What changed beside the text", details.map(detail)),
    unlisted > 0 && h("p.muted", `and ${counted(unlisted, "more change")}`),
    !lines.length && !details.length && [h("p", "Both versions have the same text, links and data."), code(compareCode)]);
}
