// Turns options into labelled controls, and those into a form that shows errors where they belong.

import { whileBusy } from "../actions.js";
import { h, replace } from "../dom.js";
import { sentence } from "../format.js";
import { notice } from "../parts.js";
import { guardUnsaved } from "../unsaved.js";

// Each kind gives its control, and a function that reads it. `undefined` leaves the key out.
const KINDS = {
  text(attributes, value, { suggestions }) {
    const list = suggestions && `${attributes.id}-list`;
    const input = h("input", { ...attributes, type: "text", value, list });
    const choices = list && h("datalist", { id: list }, suggestions.map((value) => h("option", { value })));
    return [[input, choices], () => input.value.trim() || undefined];
  },
  /** Write-only. With `isSaved`, it may be left empty, which keeps the secret that the server has. */
  secret(attributes, _, { isSaved }) {
    const kept = isSaved && { required: false, placeholder: "Saved. Type here to replace it." };
    const input = h("input", { ...attributes, ...kept, type: "password", autocomplete: "new-password" });
    return [input, () => input.value || undefined];
  },
  number(attributes, value) {
    const input = h("input", { ...attributes, type: "number", step: "any", min: 0, value });
    return [input, () => (input.value === "" ? undefined : Number(input.value))];
  },
  lines(attributes, value = []) {
    const area = h("textarea", { ...attributes, rows: 2 }, value.join("\n"));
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
  const notes = [error, h("p.hint", { id: `${id}-hint` }, hint)];
  const element = kind === "cards" ? h("fieldset.field", h("legend", label), control, notes)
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

  element.oninput = () => showError("");
  return { ...option, element, input, read, showError };
}

/**
 * A form that asks before its edits are left, and shows a refusal at the field at fault.
 *
 * `content(add)` lays it out, where `add(options)` gives the fields' elements, filled from `values`.
 * `save(values, button)` returns what it saved, or nothing if it did not, and `onsaved` gets that.
 * An error's `field` is matched to the keys after `prefix`, as "auth.password" is with "auth".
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
    const isAtFault = ({ key, element }) => !element.closest("[hidden]")
      && `${error.field}.`.startsWith(prefix ? `${prefix}.${key}.` : `${key}.`);
    const named = fields.find(isAtFault);
    if (named) named.showError(sentence(error.message.replace(`${error.field}: `, "")));
    else replace(problem, notice("failed", "That did not work.", sentence(error.message)));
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
  const element = h("form.card.crawler-form", { onsubmit, oninput: () => oninput?.(read()), "aria-label": label },
    content(add), problem, h("div.buttons", buttons));
  let unedited = read();
  guardUnsaved(signal, () => Object.keys(changes()).length > 0);
  return { element, fields, read, changes, attempt };
}
