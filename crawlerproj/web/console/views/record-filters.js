// The filters of the records' table. The address holds them, under the API's own names.

import { h } from "../dom.js";
import { number, shortened } from "../format.js";
import { crawlerHref, go } from "../routes.js";
import { field } from "./fields.js";

// The keys are the values of the parameter `filled`.
const TESTS = { "": "contains", false: "is empty", true: "is filled" };

export function filtersOf({ q, field, contains, filled }) {
  if (!field || !(filled || contains)) return { q };
  return filled ? { q, field, filled } : { q, field, contains };
}

export function filterForm(name, { type, columns }, query) {
  const now = filtersOf(query);
  const names = Object.fromEntries([
    ["", "Choose a field"],
    ...(now.field ? [[now.field, now.field]] : []),
    ...columns.map(({ name, filled }) => [name, `${shortened(name, 60)} (${number(filled)} filled)`]),
  ]);
  const fields = [
    { key: "q", label: "Text in any field", kind: "text" },
    { key: "field", label: "Only where", kind: "select", usual: "", choices: names },
    { key: "filled", label: "Condition", kind: "select", usual: "", choices: TESTS },
    { key: "contains", label: "This text", kind: "text" },
  ].map((option) => field(option, now[option.key]));
  const [, column, test, text] = fields;

  function showWhatApplies() {
    test.element.hidden = !column.read();
    text.element.hidden = !column.read() || Boolean(test.read());
    text.input.required = !text.element.hidden;
  }

  const to = (filters) => crawlerHref(name, "entities", { type, more: query.more, ...filters });
  const onsubmit = (event) => {
    event.preventDefault();
    go(to(filtersOf(Object.fromEntries(fields.map(({ key, read }) => [key, read()])))));
  };
  showWhatApplies();
  return h("form.card.inline-form", { onsubmit, onchange: showWhatApplies, role: "search", "aria-label": "Filter the records" },
    fields.map(({ element }) => element),
    h("div.buttons", h("button.button", { id: "filter" }, "Filter"),
      Boolean(now.q || now.field) && h("a.button", { href: to({}) }, "Clear")));
}
