// The draft's fields: what each gives, and the controls of the one that is open.

import { h } from "../../dom.js";
import { counted, number, shortened } from "../../format.js";
import { badge } from "../../parts.js";
import { shownValue } from "../../values.js";
import { bound, redraw, smallButton } from "./controls.js";
import { reworded } from "./preview.js";
import { stepsEditor } from "./steps.js";
import { TYPES, typeControls } from "./types.js";

const TAKES = {
  text: "The text", href: "The link's address", src: "The image's address", alt: "The image's description",
  "data-src": "The image's address", datetime: "The exact date", content: "The hidden value",
};
const ADVANCED = [
  { key: "select", label: "Selector", kind: "text", hint: "CSS or XPath. Clicking on the page writes it for you." },
  { key: "regex", label: "Keep only this pattern", kind: "text", exact: true, hint: "A regular expression, which runs before the steps." },
  { key: "refers_to", label: "Refers to records of the kind", kind: "text", hint: "The value is then taken as the id of such a record." },
  { key: "trim", label: "Tidy spaces and line breaks", kind: "switch", usual: true },
];

/** The buttons that widen and narrow a pick. `repick` gets the new level. */
export const levelButtons = (id, { level, levels }, repick) => [
  smallButton(`${id}-wider`, "Wider", () => repick(level + 1), { disabled: level + 1 >= levels }),
  smallButton(`${id}-narrower`, "Narrower", () => repick(level - 1), { disabled: level === 0 }),
];

function pickControls(editor, field) {
  const { key, pick } = field;
  const { picker } = editor;
  const choices = pick && Object.fromEntries(pick.offers.map(({ take, value }) =>
    [take, `${TAKES[take] ?? `Its ${take}`}: ${shortened(value, 40)}`]));
  const taken = { take: pick?.take };
  return [
    h("div.buttons",
      pick && levelButtons(key, pick, (level) => picker.repick(field, { level, take: null })),
      field.rule.select && smallButton(`${key}-correct`, "Correct on this page", () => picker.askForCorrection(field)),
      smallButton(`${key}-again`, field.rule.select ? "Pick again" : "Pick on the page", () => picker.askAgain(field))),
    pick?.offers.length > 1 && bound(key, taken, { key: "take", label: "What to take", kind: "select", choices },
      () => picker.repick(field, taken)),
  ];
}

function controls(editor, field) {
  const { key, rule } = field;
  const { draft, changed } = editor;
  const show = (wanted) => {
    editor.open(wanted);
    changed();
  };
  const copy = () => show(Object.assign(draft.add(field.name, structuredClone(rule)), { pick: field.pick }));
  const remove = () => {
    draft.remove(field);
    editor.picker.cancel();
    show(null);
  };
  return h("div.stack.tight", { id: `${key}-controls` },
    h("div.compact", bound(key, field, { key: "name", label: "Field name", kind: "text", mayBeEmpty: true }, changed),
      typeControls(key, rule, changed)),
    pickControls(editor, field),
    bound(key, rule, { key: "all", label: "All matches, as a list", kind: "switch" },
      () => (field.pick ? editor.picker.repick(field, {}) : changed())),
    stepsEditor(`${key}-step`, rule, changed),
    h("details", { id: `${key}-advanced` }, h("summary", "Advanced"),
      h("div.stack.tight", ADVANCED.map((option) => bound(key, rule, option, () => {
        if (option.key === "select") field.pick = null; // The clicks no longer explain it.
        changed();
      })))),
    h("div.buttons", smallButton(`${key}-copy`, "Duplicate", copy),
      smallButton(`${key}-remove`, "Remove field", remove, { class: "risky" })));
}

/** The pages on which the preview found no value for a field. */
function gapsOf({ result, sisters, draft }, name) {
  const lacking = result.records.filter(({ fields }) => !Object.hasOwn(fields, name)).map(({ url }) => url);
  const isWhole = result.pages_read === sisters.length && !result.filtered_out && !draft.id && !draft.keys.each;
  const without = isWhole ? sisters.filter((url) => !result.records.some((record) => record.url === url)) : [];
  return [...new Set([...lacking, ...without])];
}

function summary(editor, field) {
  const { result, draft, url, refusal } = editor;
  const isOpen = editor.active === field;
  const filled = result?.filled[field.name];
  const [some, all, unit] = !filled ? [] : draft.keys.each
    ? [filled.records, result.records_found, "record"]
    : [filled.pages, result.pages_read - result.filtered_out, "page"];
  const here = result?.records.filter((record) => record.url === url).map(({ fields }) => shownValue(fields[field.name]));
  const problem = result?.problems.find((each) => each.url === url && each.detail.startsWith(`${field.name}: `));
  const gaps = filled && some < all ? gapsOf(editor, field.name) : [];
  const showGap = () => editor.correctOn(gaps[(gaps.indexOf(url) + 1) % gaps.length], field);
  return [
    h("button.field-summary", { type: "button", id: field.key, "aria-expanded": String(isOpen), onclick: () => editor.open(isOpen ? null : field) },
      h("span.name", field.name || "No name"), " ", h("span.muted", TYPES[field.rule.as ?? "text"]), " ",
      filled && badge(some === all && all ? "new" : some ? "paused" : "failed", `${number(some)} of ${counted(all, unit)}`), " ",
      filled && h("span.sample", shortened(here.filter(Boolean).slice(0, 3).join(" · "), 160) || h("span.muted", problem ? reworded(problem.detail.slice(field.name.length + 2)) : "Nothing on this page"))),
    refusal?.field === field && h("p.error", refusal.text),
    gaps.length > 0 && field.rule.select && h("p.hint", h("button.link", { type: "button", id: `${field.key}-gap`, onclick: showGap },
      `Show a page without ${field.name}`)),
  ];
}

/** `draw` makes the controls anew, and `update` only what the preview says of each field. */
export function fieldList(editor) {
  const element = h("div.stack.tight");
  let summaries = [];
  const update = () => summaries.forEach(([place, field]) => redraw(place, summary(editor, field)));
  const addUnpicked = () => {
    editor.open(editor.draft.add("page", { transforms: [{ do: "template", text: "{url}" }] }));
    editor.changed();
  };

  function draw() {
    summaries = editor.draft.fields.map((field) => [h("div", summary(editor, field)), field]);
    redraw(element, summaries.length
      ? [h("ul.field-list", { "aria-label": "Fields" }, summaries.map(([place, field]) =>
        h("li", place, editor.active === field && controls(editor, field)))),
      h("p.hint", "Click another value on the page, or ",
        h("button.link", { type: "button", id: "add-unpicked", onclick: addUnpicked }, "add a field from a template"), ".")]
      : h("p.muted", "None yet. Each value that you click on the page becomes a field."));
  }

  return { element, draw, update };
}
