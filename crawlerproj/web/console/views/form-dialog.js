// A small form in a dialog.

import { h } from "../dom.js";
import { form } from "./fields.js";

/** Resolves to what `save(values)` returned, or to nothing if the dialog was closed. See `form`. */
export function formDialog({ title, action, content, ...more }) {
  const closing = new AbortController();
  let saved;
  const { element } = form({
    label: title, signal: closing.signal, ...more,
    content: (add) => [h("h2", title), content(add)],
    buttons: [h("button.button", { type: "button", onclick: () => dialog.close() }, "Cancel"), h("button.button.primary", action)],
    onsaved: (result) => {
      saved = result;
      dialog.close();
    },
  });
  const dialog = h("dialog.with-form", { "aria-label": title }, element);
  document.body.append(dialog);
  dialog.showModal();
  addEventListener("hashchange", () => dialog.close(), { signal: closing.signal });
  return new Promise((resolve) => {
    dialog.onclose = () => {
      closing.abort();
      dialog.remove();
      resolve(saved);
    };
  });
}
