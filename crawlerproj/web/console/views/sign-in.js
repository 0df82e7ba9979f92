// Asks for a token.

import { h } from "../dom.js";
import { reload } from "../routes.js";
import { keepToken } from "../session.js";

export function signInView(problem) {
  const input = h("input", {
    id: "token", type: "password", required: true, autofocus: true, autocomplete: "current-password",
    pattern: "\\s*[!-~]+\\s*", "aria-describedby": "token-error token-hint",
    "aria-invalid": problem && "true",
  });
  const lasting = h("input", { type: "checkbox" });
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(input.value.trim(), { lasting: lasting.checked });
    reload();
  };
  return h("form.card.sign-in", { onsubmit },
    h("div", h("h1", { tabindex: -1 }, "Sign in"),
      h("p.muted", "Crawl your sites, see what changed, and search what was found.")),
    h("div.field", h("label", { for: "token" }, "Access token"), input,
      h("p.error", { id: "token-error", role: "alert" }, problem),
      h("p.hint", { id: "token-hint" }, "Whoever runs this service gives you one for your brand.")),
    h("label.switch", lasting, "Stay signed in on this device"),
    h("button.button.primary", "Sign in"));
}
