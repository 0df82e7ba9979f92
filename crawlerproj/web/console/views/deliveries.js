// What was sent to a crawler's webhook, and what came of it.

import { actionButton, toast } from "../actions.js";
import { call, crawlerPath } from "../api.js";
import { h } from "../dom.js";
import { counted, fromNow, number, sentence } from "../format.js";
import { listing } from "../listing.js";
import { badge, notice, table } from "../parts.js";
import { poll } from "../polling.js";

const EVENTS = {
  changes: "Changed pages",
  entity_changes: "Changed records",
  execution_ended: "A run ended",
  alert: "Alert",
  test: "Test",
};
const RESULTS = {
  delivered: "Delivered",
  refused: "Refused",
  no_answer: "No answer",
  unreachable: "Not reached",
  certificate: "Certificate problem",
  not_allowed: "Address not allowed",
  no_secret: "Secret missing",
};
const eventOf = ({ event }) => EVENTS[event] ?? sentence(event);
const resultOf = ({ result }) => RESULTS[result] ?? sentence(result);
const toneOf = ({ result }) => (result === "delivered" ? "finished" : "failed");
const timeOf = ({ status, ms }) => status && ` It answered in ${number(ms)} ms.`;

export function attemptNotice(attempt, ifDelivered) {
  return notice(toneOf(attempt), `${resultOf(attempt)}.`,
    [attempt.message, timeOf(attempt), attempt.result === "delivered" && ifDelivered && ` ${ifDelivered}`]);
}

export async function deliveriesCard({ crawler, name, signal }) {
  const path = crawlerPath(name, "webhook/deliveries");

  async function sendAgain({ id }) {
    const { result, message } = await call("POST", `${path}/${id}/resend`);
    toast(message, result === "delivered" ? "plain" : "bad");
    await list.refresh();
    document.getElementById(`again-${id}`)?.focus(); // Its row has moved to the top.
  }

  const columns = [
    ["Message", (delivery) => [h("p.name", eventOf(delivery)),
      delivery.event.endsWith("changes") && h("p.muted", counted(delivery.entries, "change"))]],
    ["Last try", ({ at }) => fromNow(at)],
    ["Tries", ({ attempts }) => number(attempts), "numeric"],
    ["Result", (delivery) => [badge(toneOf(delivery), resultOf(delivery)),
      h("p.muted", delivery.message, timeOf(delivery), delivery.will_retry && " It will be tried again.")], "wide"],
    ["Action", (delivery) => crawler.webhook && actionButton("Send again", () => sendAgain(delivery),
      { id: `again-${delivery.id}`, "aria-label": `Send again: ${eventOf(delivery)}` })],
  ];
  const list = await listing(path, {}, (deliveries) => table("Deliveries", columns, deliveries),
    () => h("p.muted.none", "Nothing has been sent in the last 30 days."));
  poll(signal, () => 5, list.refresh);
  return { element: h("section.card.flush", h("h2", "Deliveries"), list.element), refresh: list.refresh };
}
