// Makes and revokes a crawler's search tokens, and gives the script tag for a site.

import { actionButton, confirmed, toast, whileBusy } from "../actions.js";
import { call, crawlerPath } from "../api.js";
import { h, replace } from "../dom.js";
import { fromNow, sentence } from "../format.js";
import { listing } from "../listing.js";
import { card } from "../parts.js";
import { copyBox } from "./copy-box.js";
import { field } from "./fields.js";

function scriptTag(name, token) {
  const text = `<script src="${location.origin}/search-box.js" data-crawler="${name}" data-token="${token}" async></script>`;
  return copyBox({ id: "script-tag", label: "Script tag", text, rows: 7,
    hint: "Paste it where the box should be. It is shown only this once." });
}

function tokenForm({ name, urls }, { behind_login }, onMade) {
  const origins = field({ key: "origins", label: "Sites that may show it", kind: "lines",
    placeholder: "https://example.com", hint: "One on each line. Empty: any site." },
  [...new Set(urls.slice(0, 10).map((url) => new URL(url).origin))]);
  const login = behind_login && field({ key: "behind_login", kind: "switch", label: "Show pages from behind the login",
    hint: "This crawler's pages may be private. Anyone who sees the script tag can then read them." }, false);
  const button = h("button.button", "Make a script tag");

  async function make() {
    if (login && !login.read()) return login.showError("Without this, the box would find nothing.");
    try {
      await onMade(await call("POST", crawlerPath(name, "tokens"),
        { origins: origins.read(), behind_login: Boolean(login), label: "Search box" }));
    } catch (error) {
      if (!error.field?.startsWith("origins")) throw error;
      origins.showError(sentence(error.message.replace(`${error.field}: `, "")));
    }
  }

  const onsubmit = (event) => {
    event.preventDefault();
    whileBusy(button, make);
  };
  return h("form.stack", { onsubmit }, origins.element, login && login.element, h("div.buttons", button));
}

export async function searchBoxCard(crawler, state) {
  const path = crawlerPath(crawler.name, "tokens");

  async function revoke({ id }) {
    const agreed = await confirmed({ question: "Revoke this token?",
      consequence: "Every search box that uses it stops working.", yes: "Revoke token", no: "Keep it" });
    if (!agreed) return;
    await call("DELETE", `${path}/${id}`);
    await tokens.refresh();
    toast("The token is revoked.");
  }

  const row = (token) => h("li", { id: `token-${token.id}` },
    h("div", h("p.name", token.origins.join(", ") || "Any site"),
      h("p.muted", token.id, " · ", fromNow(token.created_at), token.behind_login && " · behind the login")),
    actionButton("Revoke…", () => revoke(token), { class: "risky", "aria-label": `Revoke token ${token.id}` }));
  const tokens = await listing(path, {},
    (items) => h("ul.offers.tokens", { "aria-label": "Search tokens" }, items.map(row)), () => null);
  const place = h("div.stack", tokenForm(crawler, state, async ({ token }) => {
    replace(place, scriptTag(crawler.name, token));
    place.querySelector("textarea").focus();
    await tokens.refresh();
  }));
  return card("A search box for your site",
    h("p.muted", "One script tag gives your visitors these results while they type."), place, tokens.element);
}
