// For the operator: makes, renames and revokes a brand's tokens.

import { actionButton, confirmed, toast } from "../actions.js";
import { call } from "../api.js";
import { h, replace } from "../dom.js";
import { fromNow, number } from "../format.js";
import { listing } from "../listing.js";
import { table } from "../parts.js";
import { token as ownToken } from "../session.js";
import { formDialog } from "./form-dialog.js";
import { copyBox } from "./copy-box.js";

const KINDS = {
  full: ["Full", "Everything for this brand, in the console and the API"],
  search: ["Search", "Only searching, for a site's search box"],
  operator: ["Operator", "Everything for all brands, tokens and caps too"],
};
const LABEL = { key: "label", label: "Name", kind: "text", required: true, placeholder: "e.g. Maria, web team",
  hint: "Who or what uses it." };
const FOR_SEARCH = [
  { key: "crawler", label: "Only this crawler", kind: "text", placeholder: "All of the brand's" },
  { key: "origins", label: "Sites that may use it", kind: "lines", placeholder: "https://example.com",
    hint: "One on each line. Empty: any site." },
  { key: "calls", label: "Searches a minute", kind: "number", min: 1, step: 1, placeholder: "The brand's cap" },
  { key: "visitor_share", label: "One visitor's share of those, in percent", kind: "number", min: 1, max: 100, step: 1, placeholder: 10 },
  { key: "behind_login", label: "Also find pages from behind a login", kind: "switch" },
];

const nameOf = ({ label, id }) => label || `Token ${id}`;

function accessOf({ kind, crawler, origins = [], calls, behind_login }) {
  const limits = [crawler, ...origins, calls && `${number(calls)} a minute`, behind_login && "behind the login"];
  return [KINDS[kind][0], h("p.muted", limits.filter(Boolean).join(" · "))];
}

function askForToken(path) {
  const forSearch = h("div.stack", { hidden: true });
  return formDialog({
    title: "Make a token", action: "Make token",
    content: (add) => {
      const common = add([LABEL, { key: "kind", label: "What it may do", kind: "cards", usual: "full", choices: KINDS }]);
      replace(forSearch, add(FOR_SEARCH));
      return [common, forSearch];
    },
    oninput: ({ kind }) => (forSearch.hidden = kind !== "search"),
    save: ({ label, kind, ...access }) => call("POST", path, { label, kind, ...(kind === "search" && access) }),
  });
}

export async function tokensCard(path) {
  const secret = h("div.new-token");

  async function make() {
    const made = await askForToken(path);
    if (!made) return;
    replace(secret, copyBox({ id: "new-token", label: `The token for ${nameOf(made)}`, text: made.token, rows: 2,
      hint: "Copy it now. It is shown only this once." }));
    secret.querySelector("textarea").focus();
    await list.refresh();
  }

  async function rename({ id, label }) {
    const renamed = await formDialog({
      title: "Rename the token", action: "Save", values: { label },
      content: (add) => add([LABEL]),
      save: (values) => call("PATCH", `${path}/${id}`, values).then(() => true),
    });
    if (renamed) await list.refresh();
  }

  async function revoke(token) {
    const holds = (text) => text?.includes(`_${token.id}_`);
    const agreed = await confirmed({
      question: `Revoke ${nameOf(token)}?`, yes: "Revoke token", no: "Keep it",
      consequence: holds(ownToken()) ? "You are signed in with it, and will be signed out. This cannot be undone."
        : "Whoever uses it is shut out at once. This cannot be undone.",
    });
    if (!agreed) return;
    await call("DELETE", `${path}/${token.id}`);
    if (holds(secret.querySelector("textarea")?.value)) replace(secret);
    await list.refresh();
    makeButton.focus();
    toast("The token is revoked.");
  }

  const columns = [
    ["Name", (t) => [h("p.name", nameOf(t)), t.label ? h("p.muted", t.id) : null]],
    ["Kind", accessOf],
    ["Made", (t) => fromNow(t.created_at)],
    ["Last use", (t) => (t.used_at ? fromNow(t.used_at) : h("span.muted", "None noted"))],
    ["Actions", (t) => h("div.buttons",
      actionButton("Rename…", () => rename(t), { "aria-label": `Rename ${nameOf(t)}` }),
      actionButton("Revoke…", () => revoke(t), { class: "risky", "aria-label": `Revoke ${nameOf(t)}` })), "numeric"],
  ];
  const makeButton = actionButton("Make a token", make, { class: "primary" });
  const list = await listing(path, {}, (tokens) => table("Tokens", columns, tokens),
    () => h("p.none.muted", "None yet. The brand's editors need one to sign in."));
  return h("section.card.flush", h("div.table-heading", h("h2", "Tokens"), makeButton), secret, list.element);
}
