// A crawler's webhook: where it sends, and a trial of it.

import { actionButton, confirmed, toast } from "../actions.js";
import { call, crawlerPath } from "../api.js";
import { h, replace } from "../dom.js";
import { card } from "../parts.js";
import { reload } from "../routes.js";
import { saveCrawler } from "../saving.js";
import { forgetEdits } from "../unsaved.js";
import { copyBox } from "./copy-box.js";
import { attemptNotice, deliveriesCard } from "./deliveries.js";
import { form } from "./fields.js";

// Saving draws the view anew, and a generated secret may not have been copied by then.
let secretToShowOnce = null;

const optionsFor = (webhook) => [
  { key: "url", label: "Address", kind: "text", required: true, placeholder: "https://example.com/hook",
    hint: webhook ? "Its path is hidden, because it may be secret. To change it, enter the whole address."
      : "Whoever runs the receiving system can give you this." },
  { key: "secret", label: "Secret", kind: "secret", required: true, isSaved: Boolean(webhook),
    hint: "Every message is signed with it, so that the receiver knows that it is ours." },
  { key: "entities", label: "Also send changes of records, by field", kind: "switch",
    hint: "Each changed field comes with its value before and after." },
];

const randomSecret = () =>
  [...crypto.getRandomValues(new Uint8Array(24))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

const secretBox = (text) => copyBox({ id: "generated-secret", label: "Your new secret", text, rows: 2,
  hint: "Give it to whoever runs the receiver. It cannot be shown again once you leave this page." });

/** The API blames a malformed address on the whole webhook. */
function blameAddress(error) {
  if (error.field !== "webhook") throw error;
  throw Object.assign(error, { field: "webhook.url", message: error.message.replace("webhook: ", "") });
}

async function remove(crawler) {
  const { alerts } = crawler;
  const agreed = await confirmed({
    question: "Remove the webhook?",
    consequence: `Nothing more is sent to it, and messages that still wait are dropped.${alerts?.webhook ? " Alerts no longer go there either." : ""}`,
    yes: "Remove webhook",
    no: "Keep it",
  });
  if (!agreed || !(await saveCrawler(crawler, { webhook: null, alerts: alerts && { ...alerts, webhook: false } }))) return;
  toast("The webhook is removed.");
  forgetEdits();
  reload();
}

function webhookForm({ crawler, name, signal }, onTried) {
  const { webhook } = crawler;
  const result = h("div.outcome", { role: "status" });
  const generated = h("div.stack.outcome", secretToShowOnce && secretBox(secretToShowOnce));
  let generatedSecret = secretToShowOnce = null;

  function generate() {
    const secret = made.fields.find(({ key }) => key === "secret");
    secret.input.value = generatedSecret = randomSecret();
    secret.showError("");
    replace(generated, secretBox(generatedSecret));
    generated.querySelector("textarea").focus();
  }

  function oninput({ secret }) {
    replace(result);
    if (secret !== generatedSecret) replace(generated);
  }

  async function tryIt() {
    if (!made.element.reportValidity()) return;
    const { url, secret } = made.read();
    const draft = url !== webhook?.url || secret ? { url, secret } : undefined;
    replace(result, h("p.muted", "Sending a test…"));
    const attempt = await made.attempt(() => call("POST", crawlerPath(name, "webhook/test"), draft).catch(blameAddress));
    replace(result, attempt && attemptNotice(attempt, draft && "Save to keep these settings."));
    await onTried();
  }

  const made = form({
    label: "Webhook", signal, prefix: "webhook", values: webhook ?? { entities: true }, oninput,
    content(add) {
      const [address, secret, entities] = add(optionsFor(webhook));
      return [address, secret, h("div.buttons", actionButton("Generate a secret", generate)), generated, entities, result];
    },
    buttons: [h("button.button.primary", "Save webhook"), actionButton("Try it", tryIt),
      webhook && actionButton("Remove…", () => remove(crawler), { class: "risky" })],
    save: (values) => saveCrawler(crawler, webhook && !Object.keys(made.changes()).length ? {} : { webhook: values })
      .catch(blameAddress),
    onsaved(saved) {
      toast(saved === crawler ? "Nothing was changed." : "The webhook is saved.");
      secretToShowOnce = made.read().secret === generatedSecret ? generatedSecret : null;
      reload();
    },
  });
  return made.element;
}

export async function webhookSection(context) {
  const deliveries = await deliveriesCard(context);
  const about = card("What a webhook does",
    h("p.muted", "It tells another system at once which pages and records have changed, and when a run has ended."),
    h("p.muted", "A message that does not arrive is sent again by itself, in the right order."));
  const settings = context.crawler.spider
    ? card("Set by its spider", h("p.muted", "The webhook of a spider's crawler cannot be changed here."))
    : webhookForm(context, deliveries.refresh);
  return h("div.stack", h("div.columns", settings, h("div.stack", about)), deliveries.element);
}
