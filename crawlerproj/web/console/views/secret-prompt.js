// Asks for a secret that a save cannot keep, such as a password whose site has changed.

import { h } from "../dom.js";
import { field, problemIn } from "./fields.js";
import { nameOfKey } from "./options.js";

function withValue(keys, [key, ...rest], value) {
  return { ...keys, [key]: rest.length ? withValue(keys[key], rest, value) : value };
}

/** Returns `keys` with the secret that `error` names or without its table, or null if the user backs out. */
export function askForSecret(keys, error) {
  const [table, key, ...name] = error.field.split(".");
  const header = name.join(".");
  const what = header ? `the header ${header}` : `the ${key.replaceAll("_", " ").replace("url", "URL")}`;
  const secret = field({ key: "secret-again", label: `Enter ${what}`, kind: "secret", required: true });
  const answer = (value, label, look) =>
    h("button.button", { type: "button", class: look, onclick: () => dialog.close(value) }, label);
  const dialog = h("dialog", { "aria-labelledby": "question" },
    h("form.stack", { method: "dialog" },
      h("h2", { id: "question" }, `Saving needs ${what} of ${nameOfKey(table)}`),
      secret.element,
      h("div.buttons", answer("", "Do not save"), answer("remove", `Remove ${nameOfKey(table)}`, "risky"),
        h("button.button.primary", { value: "enter" }, "Continue"))));
  document.body.append(dialog);
  dialog.showModal();
  if (!error.message.endsWith("is missing")) secret.showError(problemIn(error));
  addEventListener("hashchange", () => dialog.close(), { once: true });
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      const entered = withValue(keys, [table, key, header].filter(Boolean), secret.read());
      resolve({ enter: entered, remove: { ...keys, [table]: null } }[dialog.returnValue] ?? null);
    };
  });
}
