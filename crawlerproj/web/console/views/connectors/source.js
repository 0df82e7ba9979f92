// What a connector makes and from which pages, and the rules that choose and identify its records.

import { h } from "../../dom.js";
import { counted, readablePath } from "../../format.js";
import { bound, redraw, smallButton } from "./controls.js";
import { levelButtons } from "./field-list.js";
import { groupName } from "./page-chooser.js";

const TESTS = {
  filled: "is filled", empty: "is empty", equals: "is", differs: "is not", contains: "contains",
  lacks: "does not contain", above: "is above", below: "is below", matches: "matches the pattern",
};
const needsValue = (condition) => !["filled", "empty"].includes(condition.is);

export function sourceControls(editor, suggestedPages) {
  const { draft, picker, items } = editor;
  const isList = Boolean(draft.keys.each) || picker.wantsList();
  const suggestion = ({ pages, count }, n) => h("button.link", {
    type: "button", id: `pages-${n}`,
    onclick() {
      draft.keys.pages = pages;
      editor.drawSource();
      editor.changed();
    },
  }, count ? groupName({ pages, count }) : `only ${readablePath(pages[0])}`);
  const others = suggestedPages.filter(({ pages }) => String(draft.keys.pages) !== String(pages)).slice(0, 3);
  const radio = (value, label, onchange) =>
    h("label.switch", h("input", { type: "radio", name: "layout", id: `layout-${value}`, checked: isList === (value === "list"), onchange }), label);
  return [
    bound("connector", draft.keys, { key: "type", label: "Kind of record", kind: "text", placeholder: "store", hint: "Such as store, product or job." }, editor.changed),
    h("div",
      bound("connector", draft.keys, { key: "pages", label: "Pages", kind: "lines" }, editor.changed),
      h("p.hint", "* stands for anything. ", others.length > 0 && ["Or use ", others.map((group, n) => [n > 0 && ", ", suggestion(group, n)]), "."])),
    h("fieldset.field.stack.tight", h("legend", "Each page has"),
      radio("page", "One record", picker.dropList),
      radio("list", "A list of records", picker.askForList),
      draft.keys.each && h("div.buttons",
        items && levelButtons("items", items, picker.resizeItems),
        items && smallButton("items-add", "Add a missed item", picker.askForItem),
        smallButton("items-again", "Pick the list again", picker.askForList)),
      h("p.hint", { id: "item-count", role: "status" }, itemCount(editor))),
  ];
}

export const itemCount = ({ draft, itemCount }) =>
  (draft.keys.each && itemCount !== undefined ? `${counted(itemCount, "item")} on this page, outlined with dashes.` : "");

export function recordRules(editor) {
  const { draft, changed } = editor;
  const element = h("div.stack.tight");
  const redrawn = () => {
    draw();
    changed();
  };
  const fieldChoice = (key, label, more) => ({
    key, label, kind: "select",
    choices: { ...more, ...Object.fromEntries(draft.fields.map((field) => [field.key, field.name])) },
    shown: (field) => field?.key,
    parsed: (chosen) => draft.fields.find((field) => field.key === chosen),
  });

  function filterItem(condition, n) {
    const ontest = () => {
      if (!needsValue(condition)) delete condition.value;
      redrawn();
    };
    const remove = () => {
      draft.where.splice(n, 1);
      redrawn();
    };
    return h("li.step",
      h("div.row", h("span.name", n ? "and only if" : "Keep a record only if"),
        smallButton(`filter-${n}-remove`, "Remove", remove, { "aria-label": `Remove filter ${n + 1}` })),
      h("div.compact",
        bound(`filter-${n}`, condition, fieldChoice("field", "Field"), changed),
        bound(`filter-${n}`, condition, { key: "is", label: "Test", kind: "select", choices: TESTS }, ontest),
        needsValue(condition) && bound(`filter-${n}`, condition, { key: "value", label: "Value", kind: "text", exact: true }, changed)));
  }

  function draw() {
    const add = () => {
      draft.where.push({ field: draft.fields[0], is: "filled" });
      redrawn();
    };
    const byPlace = draft.keys.each ? "Its page and its first field" : "Its page";
    const hint = "With a field such as a store's code, a record stays the same one when its page moves.";
    redraw(element,
      draft.where.length > 0 && h("ol.stack.tight", draft.where.map(filterItem)),
      h("div", smallButton("filter-add", "Add a filter", add, { disabled: !draft.fields.length })),
      bound("connector", draft, { ...fieldChoice("id", "What identifies a record", { "": byPlace }), hint }, changed),
      h("details", { id: "connector-advanced" }, h("summary", "Advanced"), h("div.stack.tight",
        bound("connector", draft.keys, { key: "name", label: "Name of the connector", kind: "text" }, changed),
        bound("connector", draft.keys, { key: "each", label: "Selector of a list's items", kind: "text" }, () => {
          editor.items = null;
          editor.drawSource();
          changed();
        }))));
  }

  return { element, draw };
}
