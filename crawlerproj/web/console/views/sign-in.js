// Asks for a token.

import { h } from "../dom.js";
import { reload } from "../routes.js";
import { keepToken } from "../session.js";

export function signInView(problem, onsigned = reload) {
  const input = h("input", {
    id: "token", type: "password", required: true, autofocus: true, autocomplete: "current-password",
    pattern: "\\s*[!-~]+\\s*", title: "A token has no spaces and no accents.",
    "aria-describedby": "token-error token-hint", "aria-invalid": problem && "true",
  });
  const lasting = h("input", { type: "checkbox" });
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(input.value.trim().split("#token=").at(-1), { lasting: lasting.checked });
    onsigned();
  };
  return h("form.card.sign-in", { onsubmit },
    h("div", h("h1", { tabindex: -1 }, "Sign in"),
      h("p.muted", "Crawl your sites, see what changed, and search what was found.")),
    h("div.field", h("label", { for: "token" }, "Access token"), input,
      h("p.error", { id: "token-error", role: "alert" }, problem),
      h("p.hint", { id: "token-hint" }, "Whoever runs this service gives you one for your brand.")),
    h("label.switch", lasting, "Stay signed in on this device"),
    h("button.button.primary", "Sign in"),
    h("p.hint", h("strong", "Do you run this service? "), "Open the link that ", h("code", "crawlerproj serve"),
      " printed, or paste it above. Each restart prints a new link, and the old one stops working."));
}

/** Signs in over a view with edits, which then stay. */
export function signInAgain(problem) {
  if (document.getElementById("token")) return;
  const dialog = h("dialog.signing-in", { "aria-label": "Sign in", onclose: () => dialog.remove() },
    signInView(`${problem} Your edits are still here: sign in, and save again.`, () => dialog.close()));
  document.body.append(dialog);
  dialog.showModal();
  addEventListener("hashchange", () => dialog.close(), { once: true });
}
