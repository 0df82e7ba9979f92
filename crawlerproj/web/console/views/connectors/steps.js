// A field's transforms, which run in order.

import { h } from "../../dom.js";
import { bound, redraw, smallButton } from "./controls.js";

const text = (key, label, more) => ({ key, label, kind: "text", exact: true, ...more });
const PARTS = { "": "Every part", 1: "The first", 2: "The second", 3: "The third", 4: "The fourth", "-2": "The last but one", "-1": "The last" };
const pairOf = (line) => [line.split("=")[0].trim(), line.split("=").slice(1).join("=").trim()];

// Each step has its name, the keys that it starts with, and its controls.
const STEPS = {
  trim: ["Trim the ends", {}, [text("characters", "Characters to remove", { hint: "Spaces are always removed." })]],
  replace: ["Replace text", { with: "" }, [
    text("find", "Find"),
    text("with", "Replace with", { mayBeEmpty: true, placeholder: "Nothing" }),
    { key: "regex", label: "Find is a regular expression", kind: "switch" },
  ]],
  extract: ["Extract by pattern", {}, [text("pattern", "Regular expression", { hint: "Its first group is kept, or else the whole match." })]],
  split: ["Split", { on: "," }, [
    text("on", "Split at"),
    { key: "take", label: "Keep", kind: "select", choices: PARTS, shown: (take) => String(take ?? ""), parsed: Number },
  ]],
  join: ["Join into one text", { with: ", " }, [text("with", "Put between", { mayBeEmpty: true })]],
  template: ["Fill a template", { text: "{value}" }, [
    text("text", "Template", { hint: "{value} is this value, {url} the page's address, and {name} the field called name." }),
  ]],
  default: ["Default if empty", {}, [text("value", "Default")]],
  map: ["Map values", {}, [
    {
      key: "values", label: "Values", kind: "lines", placeholder: "NY = New York", hint: "One on each line, as old = new.",
      shown: (values = {}) => Object.entries(values).map((pair) => pair.join(" = ")),
      parsed: (lines) => Object.fromEntries(lines.map(pairOf)),
    },
    text("otherwise", "Any other value becomes", { placeholder: "It stays as it is" }),
  ]],
  case: ["Change case", { to: "title" }, [
    { key: "to", label: "Case", kind: "select", choices: { lower: "lower case", upper: "UPPER CASE", title: "Title Case" } },
  ]],
};

export function stepsEditor(id, rule, onchange) {
  const place = h("div.stack.tight");

  function change(edit, focusId) {
    edit((rule.transforms ??= []));
    if (!rule.transforms.length) delete rule.transforms;
    draw();
    if (focusId) document.getElementById(focusId)?.focus();
    onchange();
  }

  function stepItem(step, n) {
    const [title, , options] = STEPS[step.do];
    const move = (label, by) => smallButton(`${id}-${n}-${label}`, label,
      () => change((steps) => steps.splice(n + by, 0, ...steps.splice(n, 1)), `${id}-${n + by}-${label}`),
      { disabled: !rule.transforms[n + by], "aria-label": `Move step ${n + 1} ${label.toLowerCase()}` });
    return h("li.step",
      h("div.row", h("span.name", `${n + 1}. ${title}`), h("div.buttons", move("Up", -1), move("Down", 1),
        smallButton(`${id}-${n}-remove`, "Remove", () => change((steps) => steps.splice(n, 1)), { "aria-label": `Remove step ${n + 1}` }))),
      h("div.compact", options.map((option) => bound(`${id}-${n}`, step, option, onchange))));
  }

  function draw() {
    const kinds = h("select", { id: `${id}-kind`, "aria-label": "Kind of step" }, h("option", { value: "" }, "Choose a step"),
      Object.entries(STEPS).map(([value, [title]]) => h("option", { value }, title)));
    const add = () => {
      if (!kinds.value) return kinds.focus();
      const [, keys, [first]] = STEPS[kinds.value];
      change((steps) => steps.push({ do: kinds.value, ...keys }), `option-${id}-${rule.transforms?.length ?? 0}-${first.key}`);
    };
    redraw(place,
      h("span.name", "Steps that tidy the value"),
      rule.transforms && h("ol.stack.tight", rule.transforms.map(stepItem)),
      h("div.adder", kinds, smallButton(`${id}-add`, "Add step", add)));
  }

  draw();
  return place;
}
