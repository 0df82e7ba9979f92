// The Login section of a crawler's settings: choose a kind of login, try it, save it or remove it.

import { actionButton, confirmed, toast } from "../actions.js";
import { call, crawlerPath } from "../api.js";
import { h, replace } from "../dom.js";
import { badge, card, notice } from "../parts.js";
import { reload } from "../routes.js";
import { saveCrawler } from "../saving.js";
import { forgetEdits } from "../unsaved.js";
import { form } from "./fields.js";
import { openSaved } from "./form.js";
import { MAIN, MORE, TYPE, atItsField, authOf, formValues, header } from "./login-options.js";

const MARKS = { done: ["finished", "Done"], note: ["paused", "Note"], failed: ["failed", "Failed"] };
const REMOVE = {
  question: "Remove this login?",
  consequence: "Its password or secret is forgotten. The next run sees only what is open to everyone.",
  yes: "Remove login",
  no: "Keep it",
};

const untried = () => h("p.muted", "“Try it” logs in once with what the form holds, and opens the start page. Nothing is saved.");

function outcome({ ok, steps }) {
  const inDoubt = steps.some((step) => step.outcome === "note");
  return [
    !ok ? notice("failed", "The login did not work.")
      : inDoubt ? notice("paused", "The start page opened,", "but see the note.") : notice("finished", "The login works."),
    h("ol.steps", steps.map(({ outcome, text }) => h("li", badge(...MARKS[outcome]), h("span", text)))),
  ];
}

/** Rows of a name and a secret value. There is one for each saved header, and at least one. */
function headerRows(add, { auth, api_made }) {
  const rows = h("div.stack");
  const addRow = (name) => rows.appendChild(h("div.pairs", add(header(rows.children.length + 1, name, name && api_made))));
  Object.keys(auth?.headers ?? {}).forEach(addRow);
  if (!rows.children.length) addRow();
  return h("div.stack", rows, h("div.buttons", actionButton("Add a header", () => addRow().querySelector("input").focus()),
    h("p.hint", "To remove one, clear its name.")));
}

export async function loginSection({ crawler, name, signal }) {
  if (crawler.spider) return card("Set by its spider", h("p.muted", "This crawler's login cannot be changed here."));
  const result = h("div.stack", { role: "status" }, untried());
  const [headersFirst, headersLater] = [h("div"), h("div")];
  const more = h("details", h("summary", "More options"));
  const isSaved = (option) => crawler.api_made && option.types.includes(crawler.auth?.type);
  let headers, worked;

  async function withAuth(values, work) {
    return work(authOf(values)).catch((error) => Promise.reject(atItsField(error, values)));
  }

  async function save(auth) {
    if (!auth && crawler.auth && !(await confirmed(REMOVE))) return null;
    return saveCrawler(crawler, { auth });
  }

  function onsaved(saved, button) {
    forgetEdits();
    if (button?.value === "run") return openSaved(saved, button);
    toast(saved === crawler ? "Nothing was changed." : saved.auth ? "Saved. The next run uses this login." : "The login is removed.");
    reload();
  }

  async function tryIt() {
    const values = made.read();
    // The operator's own secrets can be tried only as they are.
    const isAsSaved = !crawler.api_made && !Object.keys(made.changes()).length;
    if (!isAsSaved && !made.element.reportValidity()) return;
    replace(result, h("p.loading", "Logging in. This can take up to a minute…"));
    result.scrollIntoView({ block: "nearest" });
    const trial = await made.attempt(() => withAuth(values, (auth) =>
      call("POST", crawlerPath(name, "login-trial"), isAsSaved ? {} : { auth })));
    worked = trial?.ok;
    replace(result, trial ? outcome(trial) : untried());
    if (trial) result.scrollIntoView({ block: "nearest" });
  }

  async function remove() {
    const saved = await made.attempt(() => save(null));
    if (saved) onsaved(saved);
  }

  const tryButton = actionButton("Try it", tryIt);
  const made = form({
    label: "Login", signal, prefix: "auth", values: formValues(crawler.auth), oninput, onsaved,
    save: (values) => withAuth(values, save),
    content(add) {
      headers = headerRows(add, crawler);
      more.append(h("div.stack", h("div.pairs", add(MORE)), headersLater));
      const main = add(MAIN.map((option) => ({ ...option, isSaved: isSaved(option) })));
      return [add([TYPE]), h("div.stack", main, headersFirst), more];
    },
    buttons: [
      h("button.button.primary", "Save"),
      h("button.button", { value: "run" }, "Save and run"),
      tryButton,
      crawler.auth && actionButton("Remove…", remove, { class: "risky" }),
    ],
  });

  function oninput({ type }) {
    if (worked) replace(result, untried()); // A failure stays, since it says what to change.
    worked = false;
    for (const { element, input, types } of made.fields.filter(({ types }) => types)) {
      element.hidden = input.disabled = !types.includes(type);
    }
    const place = type === "headers" ? headersFirst : headersLater;
    if (headers.parentNode !== place) place.append(headers);
    headersFirst.hidden = type !== "headers";
    more.hidden = tryButton.hidden = headersFirst.parentNode.hidden = type === "none";
  }

  oninput(made.read());
  const wasRefused = crawler.auth && crawler.latest?.reasons.some(({ reason }) => reason === "login");
  return h("div.stack",
    wasRefused && notice("failed", "The last run could not log in.", "“Try it” tells why. Once it works, choose “Save and run”."),
    h("div.columns.login", made.element, h("section.card.preview", h("h2", "Trial"), result)));
}
