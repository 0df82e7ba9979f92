// Buttons that do something on the server, and what they say afterwards.

import { signedLink } from "./api.js";
import { h, replace } from "./dom.js";
import { sentence } from "./format.js";

const TOAST_MS = 7000;
const working = new WeakSet();
let toastTimer;

export function toast(text, tone = "plain") {
  const place = document.getElementById("toast");
  replace(place, h(`p.${tone}`, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => replace(place), TOAST_MS);
}

/** Runs `work` once at a time. `disabled` would do that too, but drops the keyboard's focus. */
export async function whileBusy(button, work) {
  if (working.has(button)) return;
  working.add(button);
  button.setAttribute("aria-disabled", "true");
  try {
    await work();
  } catch (error) {
    if (error.status !== 401) toast(sentence(error.message), "bad");
  } finally {
    working.delete(button);
    button.removeAttribute("aria-disabled");
  }
}

export function actionButton(label, work, attributes = {}) {
  const onclick = (event) => whileBusy(event.currentTarget, work);
  return h("button.button", { type: "button", onclick, ...attributes }, label);
}

export function confirmed({ question, consequence, yes, no }) {
  const answer = (value, label, look) =>
    h("button.button", { class: look, onclick: () => dialog.close(value) }, label);
  const dialog = h("dialog", { "aria-labelledby": "question", "aria-describedby": "consequence" },
    h("h2", { id: "question" }, question),
    h("p.muted", { id: "consequence" }, consequence),
    h("div.buttons", answer("", no), answer("yes", yes, "danger")));
  document.body.append(dialog);
  dialog.showModal();
  addEventListener("hashchange", () => dialog.close(), { once: true });
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

export async function download(name, what, query) {
  h("a", { href: await signedLink(name, what, query), download: true }).click();
}
