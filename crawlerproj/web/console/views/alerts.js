// Whom a crawler alerts, and what it has alerted them about.

import { toast } from "../actions.js";
import { call, crawlerPath, get } from "../api.js";
import { h, replace } from "../dom.js";
import { fromNow } from "../format.js";
import { listing } from "../listing.js";
import { badge, card, notice, table } from "../parts.js";
import { poll } from "../polling.js";
import { crawlerHref, href } from "../routes.js";
import { saveCrawler } from "../saving.js";
import { form } from "./fields.js";

const STATES = { sent: ["finished", "Sent"], waiting: ["paused", "Waiting"], failed: ["failed", "Not sent"] };
const CAUSES = ["A run fails.", "A run is held for your decision.", "The login stops working.",
  "The site blocks the crawler.", "A field stops filling."];

const optionsFor = ({ name, webhook }) => [
  { key: "emails", label: "Email addresses", kind: "lines", placeholder: "ana@example.com", hint: "Up to five, one on each line." },
  { key: "changes", label: "Also email when a run finds changes", kind: "switch",
    hint: "One short email that says how much has changed." },
  { key: "webhook", label: "Also send alerts to the webhook", kind: "switch",
    hint: !webhook && h("a", { href: crawlerHref(name, "settings/webhook") }, "Add a webhook first.") },
];

function messageList(messages) {
  return h("ul.messages", messages.map(({ to, state, problem }) =>
    h("li", badge(...STATES[state]), " ", to ?? "Webhook", problem && h("p.muted", problem))));
}

const COLUMNS = [
  ["Alert", ({ id, title, text, path }) => [h("a.name", { href: href(path), id: `alert-${id}` }, title), h("p.muted", text)], "wide"],
  ["Status", ({ kind, closed_at }) => (kind === "changes" ? null : closed_at
    ? [badge("none", "Over"), h("p.muted", fromNow(closed_at))] : badge("failed", "Open"))],
  ["Began", ({ opened_at }) => fromNow(opened_at)],
  ["Messages", ({ messages }) => (messages.length ? messageList(messages) : h("span.muted", "Nobody was set to get one"))],
];

function alertsForm(context) {
  const { name, signal } = context;
  let { crawler } = context;
  const result = h("div.outcome", { role: "status" });

  async function save({ emails, ...switches }) {
    const alerts = { emails: emails.flatMap((line) => line.split(/[,;]/)).map((email) => email.trim()).filter(Boolean), ...switches };
    const isAskedFor = alerts.emails.length > 0 || alerts.changes || alerts.webhook;
    return saveCrawler(crawler, Object.keys(made.changes()).length ? { alerts: isAskedFor ? alerts : null } : {})
      .catch((error) => {
        if (error.field !== "alerts") throw error;
        throw Object.assign(error, { field: "alerts.emails", message: error.message.replace("alerts: ", "") });
      });
  }

  async function sendTest() {
    replace(result, h("p.muted", "Sending a test…"));
    const test = await made.attempt(() => call("POST", crawlerPath(name, "alerts/test")));
    replace(result, test && messageList(test.messages));
  }

  const saveButton = h("button.button.primary", "Save alerts");
  const testButton = h("button.button", { value: "test" }, "Send a test");
  const made = form({
    label: "Alerts", signal, prefix: "alerts", values: crawler.alerts ?? {}, save, buttons: [saveButton, testButton],
    content: (add) => [add(optionsFor(crawler)), result],
    oninput: showButton,
    async onsaved(saved, button) {
      if (button === saveButton || saved !== crawler) toast(saved === crawler ? "Nothing was changed." : "The alerts are saved.");
      crawler = saved;
      showButton();
      if (button === testButton) await sendTest();
    },
  });

  // A test goes only to saved addresses.
  function showButton() {
    testButton.textContent = Object.keys(made.changes()).length ? "Save and send a test" : "Send a test";
    replace(result);
  }

  made.fields.find(({ key }) => key === "webhook").input.disabled = !crawler.webhook;
  return made.element;
}

export async function alertsSection(context) {
  const { crawler, name, signal } = context;
  const [{ can_email, has_links }, list] = await Promise.all([
    get(crawlerPath(name, "alerts/status")),
    listing(crawlerPath(name, "alerts"), {}, (alerts) => table("Alerts", COLUMNS, alerts),
      () => h("p.muted.none", "Nothing has gone wrong so far.")),
  ]);
  poll(signal, () => 5, list.refresh);
  const settings = crawler.spider
    ? card("Set by its spider", h("p.muted", "The alerts of a spider's crawler cannot be changed here."))
    : alertsForm(context);
  const about = card("When you are told", h("ul.causes.muted", CAUSES.map((cause) => h("li", cause))),
    h("p.muted", "You get one message when a problem begins, and no more while it lasts.",
      !has_links && " Messages have no link until your operator sets CONSOLE_URL."));
  return h("div.stack",
    !can_email && notice("paused", "No email can be sent yet.", "Ask your operator to set a mail server (SMTP_URL). Emails wait until then."),
    h("div.columns", settings, h("div.stack", about)),
    h("section.card.flush", h("h2", "Open and past alerts"), list.element));
}

/** The marks of a crawler's open incidents, for a list of crawlers. */
export function incidentMarks({ name, incidents }) {
  const label = incidents.length === 1 ? incidents[0] : `${incidents.length} open alerts`;
  return incidents.length > 0 && h("p.incidents",
    h("a", { href: crawlerHref(name, "settings/alerts"), id: `incidents-${name}` }, badge("failed", label)));
}
