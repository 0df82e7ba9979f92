// Turns an option into a labelled control that can be read, and can show an error.

import { h } from "../dom.js";

// Each kind gives its control, and a function that reads it. `undefined` leaves the key out.
const KINDS = {
  text(attributes, value, { suggestions }) {
    const list = suggestions && `${attributes.id}-list`;
    const input = h("input", { ...attributes, type: "text", value, list });
    const choices = list && h("datalist", { id: list }, suggestions.map((value) => h("option", { value })));
    return [[input, choices], () => input.value.trim() || undefined];
  },
  number(attributes, value) {
    const input = h("input", { ...attributes, type: "number", step: "any", min: 0, value });
    return [input, () => (input.value === "" ? undefined : Number(input.value))];
  },
  lines(attributes, value = []) {
    const area = h("textarea", { ...attributes, rows: 2 }, value.join("\n"));
    return [area, () => area.value.split("\n").map((line) => line.trim()).filter(Boolean)];
  },
  select(attributes, chosen, { choices }) {
    const select = h("select", attributes, Object.entries(choices).map(([value, label]) =>
      h("option", { value, selected: value === chosen }, label)));
    return [select, () => select.value || undefined];
  },
  switch(attributes, checked) {
    const box = h("input", { ...attributes, type: "checkbox", checked });
    return [box, () => box.checked];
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
