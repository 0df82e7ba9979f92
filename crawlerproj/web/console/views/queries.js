// What visitors searched for, with the means to improve what they find.

import { toast, whileBusy } from "../actions.js";
import { call, crawlerPath } from "../api.js";
import { h } from "../dom.js";
import { number, sentence } from "../format.js";
import { listing } from "../listing.js";
import { badge, chips, empty, table } from "../parts.js";
import { crawlerHref } from "../routes.js";
import { field } from "./fields.js";

// Commas and the equals sign separate the parts of a rule, so the query must have none.
const wordsOf = (query) => query.replace(/[,=\s]+/g, " ").trim();

const RULES = [
  { key: "synonyms", action: "Add a synonym", label: "What your site calls it",
    hint: "A word or a phrase. Separate several with commas.",
    rule: (query, value) => `${wordsOf(query)}, ${value}` },
  { key: "pins", action: "Pin a page", label: "URL of the page",
    hint: "It comes first in a search for these words.",
    pattern: " *https?://\\S+ *", unfit: "Enter the whole URL, as in https://example.com/returns.",
    rule: (query, value) => `${wordsOf(query)} = ${value}` },
];

function askForRule(name, query, { action, rule, ...option }) {
  const value = field({ ...option, kind: "text", required: true });
  const button = h("button.button.primary", "Save");

  async function save() {
    try {
      await call("POST", crawlerPath(name, "search-rules"), { [option.key]: [rule(query, value.read() ?? "")] });
    } catch (error) {
      return value.showError(sentence(error.message.replace(`${error.field}: `, "")));
    }
    dialog.close();
    toast("Saved. Searches use it from now on, and Settings lists it.");
  }

  const onsubmit = (event) => {
    event.preventDefault();
    whileBusy(button, save);
  };
  const dialog = h("dialog", { "aria-labelledby": "question", onclose: () => dialog.remove() },
    h("form.stack", { onsubmit }, h("h2", { id: "question" }, `${action} for “${query}”`), value.element,
      h("div.buttons", h("button.button", { type: "button", onclick: () => dialog.close() }, "Cancel"), button)));
  document.body.append(dialog);
  dialog.showModal();
  addEventListener("hashchange", () => dialog.close(), { once: true });
}

function columns({ name, spider }) {
  const actions = ({ query }) => h("div.buttons", RULES.map((rule) => h("button.button",
    { type: "button", "aria-label": `${rule.action} for ${query}`, onclick: () => askForRule(name, query, rule) },
    rule.action)));
  return [
    ["Query", ({ query, found_nothing }) => h("div.title",
      h("a.name", { href: crawlerHref(name, "search", { q: query }) }, query),
      found_nothing && badge("paused", "Found nothing")), "wide"],
    ["Searches", ({ searches }) => number(searches), "numeric"],
    ["Last asked", ({ last_day }) => h("time", { datetime: last_day }, last_day)],
    ...(spider ? [] : [["Improve", actions]]),
  ];
}

export async function queriesTab({ crawler, name, query: { found_nothing, days } }) {
  const list = await listing(crawlerPath(name, "queries"), { found_nothing, days },
    (items) => table("Queries", columns(crawler), items),
    () => (found_nothing
      ? empty("No query went without a result", "Those that do will appear here.", null, "search")
      : empty("No queries yet", "What visitors type into your search box appears here. Your own searches in "
        + "this console do not.", h("a.button", { href: crawlerHref(name, "search") }, "Get a search box"), "search")));
  const choice = (text, value) =>
    ({ text, href: crawlerHref(name, "queries", { found_nothing: value, days }), current: value === found_nothing });
  const period = (text, value) =>
    ({ text, href: crawlerHref(name, "queries", { found_nothing, days: value }), current: value === days });
  return h("div.stack",
    h("div.row", chips("Show", [choice("Most frequent"), choice("Found nothing", "true")]),
      chips("Period", [period("Today", "1"), period("7 days", "7"), period("30 days", "30"), period("All")])),
    h("div.card.flush", list.element));
}
