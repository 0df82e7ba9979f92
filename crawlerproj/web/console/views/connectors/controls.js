// Controls that write straight into a draft, so that a key which nobody touches stays as it was.

import { h, replace } from "../../dom.js";
import { field } from "../fields.js";

const TYPING_MS = 300;

/**
 * The control of `target[option.key]`. An empty one removes the key, unless it `mayBeEmpty`.
 * With `exact`, spaces are kept. `shown` and `parsed` translate between the key and the control.
 */
export function bound(id, target, option, onchange) {
  const { key, exact, mayBeEmpty, shown = (value) => value, parsed = (value) => value } = option;
  const value = shown(target[key] ?? undefined);
  const isUnlisted = option.kind === "select" && value && !Object.hasOwn(option.choices, value);
  const choices = isUnlisted ? { ...option.choices, [value]: value } : option.choices;
  const { element, input, read } = field({ ...option, key: `${id}-${key}`, choices }, value);
  element.addEventListener("input", () => {
    const typed = exact ? input.value : read();
    if ((typed ?? "") === "" && !mayBeEmpty) delete target[key];
    else target[key] = parsed(typed ?? "");
    onchange();
  });
  return element;
}

export const smallButton = (id, label, onclick, attributes = {}) =>
  h("button.button.small", { type: "button", id, onclick, ...attributes }, label);

/** Like `replace`, but the focus stays on the control with the same id, or else near it. */
export function redraw(place, ...content) {
  const focused = place.contains(document.activeElement) && document.activeElement;
  const open = [...place.querySelectorAll("details[open][id]")].map(({ id }) => id);
  replace(place, content);
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  if (!focused) return;
  const same = document.getElementById(focused.id);
  if (!same || same.disabled) place.tabIndex = -1;
  (same && !same.disabled ? same : place).focus({ preventScroll: true });
}

/** Returns a function that runs `work` once its calls have paused, and never twice at once. */
export function whenTypingEnds(work) {
  let timer;
  let running = Promise.resolve();
  return () => {
    clearTimeout(timer);
    const mine = (timer = setTimeout(() => (running = running.then(() => mine === timer && work())), TYPING_MS));
  };
}
