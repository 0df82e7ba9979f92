// A text to be copied, such as a token that the server does not give again.

import { actionButton, toast } from "../actions.js";
import { h } from "../dom.js";

export function copyBox({ id, label, text, rows, hint }) {
  const area = h("textarea.tag", { id, readonly: true, rows }, text);
  const copy = async () => {
    area.select();
    // Browsers offer the clipboard only over HTTPS and on loopback.
    if (!navigator.clipboard) return toast("It is selected. Copy it with the keyboard.");
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  };
  return [
    h("div.field", h("label", { for: id }, label), area, h("p.hint", hint)),
    h("div.buttons", actionButton("Copy", copy, { class: "primary" })),
  ];
}
