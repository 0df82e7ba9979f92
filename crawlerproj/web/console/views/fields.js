// Turns options into labelled controls, and those into a form that shows errors where they belong.

import { whileBusy } from "../actions.js";
import { h, replace } from "../dom.js";
import { number, sentence, shortened } from "../format.js";
import { notice } from "../parts.js";
import { guardUnsaved } from "../unsaved.js";

/** The server's message, without the key that it starts with. */
export const problemIn = (error) => sentence(error.message.replace(`${error.field}: `, ""));

function growing(area) {
  const fit = () => (area.rows = Math.max(area.value.split("\n", 13).length + 1, 2));
  area.addEventListener("input", fit);
  fit();
  return area;
}

/** What the browser found wrong, in the console's own words. */
function unfitness({ validity, type, min, max, step }, { unfit }) {
  if (validity.badInput) return type === "time" ? "Enter the whole time." : "Enter a number.";
  if (validity.valueMissing) return type === "checkbox" ? "Choose at least one." : "Fill this in.";
  if (validity.rangeUnderflow) return `Must be at least ${number(Number(min))}.`;
  if (validity.rangeOverflow) return `Must be at most ${number(Number(max))}.`;
  return validity.stepMismatch && step === "1" ? "Must be a whole number." : unfit;
}

// Each kind gives its control, and a function that reads it. `undefined` leaves the key out.
const KINDS = {
  text(attributes, value, { suggestions, pattern }) {
    const list = suggestions && `${attributes.id}-list`;
    const input = h("input", { ...attributes, type: "text", value, list, pattern });
    const choices = list && h("datalist", { id: list }, suggestions.map((value) => h("option", { value })));
    return [[input, choices], () => input.value.trim() || undefined];
  },
  /** Write-only. With `isSaved`, it may be left empty, which keeps the secret that the server has. */
  secret(attributes, _, { isSaved }) {
    const kept = isSaved && { required: false, placeholder: "Saved. Type here to replace it." };
    const input = h("input", { ...attributes, ...kept, type: "password", autocomplete: "new-password" });
    return [input, () => input.value || undefined];
  },
  /** With a `unit`, the field counts in that many of the value, as megabytes do for bytes. */
  number(attributes, value, { min = 0, max, step = "any", unit }) {
    const input = h("input", { ...attributes, type: "number", step, min, max, value: value && unit ? value / unit : value });
    return [input, () => (input.value === "" ? undefined : unit ? Math.round(input.value * unit) : Number(input.value))];
  },
  time(attributes, value) {
    const input = h("input", { ...attributes, type: "time", value });
    return [input, () => input.value || undefined];
  },
  /** The text, as it is, of an `area` that the option brings. */
  text_area(attributes, _, { area }) {
    for (const { name, value } of h("textarea", attributes).attributes) area.setAttribute(name, value);
    return [growing(area), () => area.value];
  },
  lines(attributes, value = []) {
    const area = growing(h("textarea", attributes, value.join("\n")));
    return [area, () => area.value.split("\n").map((line) => line.trim()).filter(Boolean)];
  },
  code(attributes, value) {
    const area = h("textarea.code", { ...attributes, rows: 12 }, value);
    return [area, () => area.value || undefined];
  },
  select(attributes, chosen, { choices }) {
    const select = h("select", attributes, Object.entries(choices).map(([value, label]) =>
      h("option", { value, selected: value === chosen }, label)));
    return [select, () => select.value || undefined];
  },
  switch(attributes, checked) {
    const box = h("input", { ...attributes, type: "checkbox", checked });
    return [box, () => box.checked && !box.disabled];
  },
  checks({ name, required }, chosen, { choices }) {
    const read = () => [...group.querySelectorAll(":checked")].map(({ value }) => value);
    const oninput = () => (group.querySelector("input").required = required && !read().length);
    const group = h("div.checks", { oninput }, Object.entries(choices).map(([value, label]) =>
      h("label.switch", h("input", { type: "checkbox", name, value, checked: chosen.includes(value) }), label)));
    return [group, read];
  },
  cards({ name }, chosen, { choices }) {
    const cards = h("div.choices", Object.entries(choices).map(([value, [title, meaning]]) =>
      h("label", h("input", { type: "radio", name, value, checked: value === chosen }),
        h("span", h("span.name", title), " ", h("span.hint", meaning)))));
    return [cards, () => cards.querySelector(":checked").value];
  },
};

export function field(option, value) {
  const { key, label, kind, hint, required, placeholder } = option;
  const id = `option-${key}`;
  const attributes = {
    id, name: key, required, placeholder, autocomplete: "off", autocapitalize: "off",
    spellcheck: "false", "aria-describedby": `${id}-error ${id}-hint`,
  };
  const [control, read] = KINDS[kind](attributes, value ?? option.usual, option);
  const error = h("p.error", { id: `${id}-error` });
  const notes = [error, h("p.hint", { id: `${id}-hint` }, hint), option.below];
  const element = ["cards", "checks"].includes(kind) ? h("fieldset.field", h("legend", label), control, notes)
    : kind === "switch" ? h("div.field.check", h("label.switch", control, label), notes)
    : h("div.field", h("label", { for: id }, label), control, notes);
  const input = element.querySelector("input, textarea, select");

  function showError(message) {
    error.textContent = message;
    input.setAttribute("aria-invalid", String(Boolean(message)));
    if (!message) return;
    element.closest("details")?.setAttribute("open", "");
    input.focus();
  }

  // The browser's own bubble cannot be shown for a field that is folded away.
  input.oninvalid = (event) => {
    const message = unfitness(input, option);
    if (!message) return;
    event.preventDefault();
    if (input.form.querySelector(":is(input, textarea, select):invalid") === input) showError(message);
    else error.textContent = message;
  };
  element.oninput = () => showError("");
  return { ...option, element, input, read, showError };
}

/**
 * A form that asks before its edits are left, and shows a refusal at the field at fault.
 *
 * `content(add)` lays it out, where `add(options)` gives the fields' elements, filled from `values`.
 * `save(values, button)` returns what it saved, or nothing if it did not, and `onsaved` gets that.
 * An error's `field` is matched to the keys after `prefix`, as "auth.password" is with "auth".
 * An option with `when(values)` is shown only while that is true, and its `errorKey` stands in for its key.
 * `attempt(work)` shows the errors of other work, such as a trial, in the same way.
 */
export function form({ label, signal, values = {}, prefix, content, buttons, save, onsaved, oninput }) {
  const fields = [];
  const add = (options) => options.map((option) => {
    fields.push(field(option, values[option.key]));
    return fields.at(-1).element;
  });
  const read = () => Object.fromEntries(fields.map(({ key, read }) => [key, read()]));
  const changes = () => Object.fromEntries(Object.entries(read())
    .filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(unedited[key])));
  const problem = h("div", { role: "alert" });

  function showError(error) {
    const isAtFault = ({ key, errorKey = key, element }) => !element.closest("[hidden]")
      && `${error.field}.`.startsWith(prefix ? `${prefix}.${errorKey}.` : `${errorKey}.`);
    const named = fields.find(isAtFault);
    const line = named?.kind === "lines" && named.read()[error.field.split(".").at(-1)]; // As in "include.2".
    if (named) named.showError(line ? `“${shortened(line, 40)}”: ${problemIn(error)}` : problemIn(error));
    else replace(problem, notice("failed", "That did not work.", sentence(error.message)));
  }

  function showWhatApplies() {
    const values = read();
    for (const { when, element } of fields.filter(({ when }) => when)) {
      element.hidden = !when(values);
      for (const input of element.querySelectorAll("input, textarea, select")) input.disabled = element.hidden;
    }
  }

  function edited() {
    showWhatApplies();
    oninput?.(read());
  }

  async function attempt(work) {
    replace(problem);
    for (const { showError } of fields) showError("");
    try {
      return await work();
    } catch (error) {
      showError(error);
    }
  }

  async function submit(button) {
    const sent = read();
    const saved = await attempt(() => save(sent, button));
    if (!saved) return;
    unedited = sent;
    await onsaved?.(saved, button);
  }

  const onsubmit = (event) => {
    event.preventDefault();
    const button = event.submitter ?? buttons[0];
    whileBusy(button, () => submit(button));
  };
  const element = h("form.card.crawler-form", { onsubmit, oninput: edited, "aria-label": label },
    content(add), problem, h("div.buttons", buttons));
  showWhatApplies();
  let unedited = read();
  guardUnsaved(signal, () => Object.keys(changes()).length > 0);
  return { element, fields, read, changes, attempt };
}
