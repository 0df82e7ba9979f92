// What the guards hold back: the owner sees what would change and why, and decides.

import { actionButton, confirmed, toast } from "../actions.js";
import { call, crawlerPath, get } from "../api.js";
import { h, replace } from "../dom.js";
import { counted, number, shortened } from "../format.js";
import { listing } from "../listing.js";
import { badge, card, empty, later, notice, pageLink, table } from "../parts.js";
import { poll } from "../polling.js";
import { crawlerHref } from "../routes.js";
import { shownValue } from "../values.js";
import { explained } from "../words.js";
import { connectorLink } from "./connectors/links.js";

const CAUSES = {
  page_changed: "The page changed, and this is no longer found on it",
  connector_changed: "The edited connector does not find this",
  duplicate: "The page now says the same as another one",
  moved: "The page now leads elsewhere",
};
const causeOf = (code) => CAUSES[code] ?? explained(code).label;

function effectOf({ type, field, count, total }) {
  const share = `${number(count)} of ${counted(total, `${type} record`)}`;
  return field ? `${share} would lose “${field}”` : `${share} would be removed`;
}

export function heldNotice(name, warnings) {
  return warnings?.records_held > 0 && notice("paused",
    `${counted(warnings.records_held, "record")} would be removed or lose values.`,
    "The old values stay until you decide.",
    h("a.button", { href: crawlerHref(name, "review") }, "Review"));
}

function heldRecords(name, hold) {
  const columns = [
    ["Record", ({ entity, title }) => h("a", { href: crawlerHref(name, "record", { id: entity }) }, shortened(title, 100))],
    hold.field && ["Would lose", ({ before }) => shortened(shownValue(before), 200)],
    ["Why", ({ cause }) => causeOf(cause)],
    ["Page", ({ url }) => pageLink(name, url)],
  ].filter(Boolean);
  return later(async () => (await listing(crawlerPath(name, `holds/${hold.id}`), { limit: 10 },
    (records) => table("Held records", columns, records), () => null)).element);
}

function holdCard({ name, crawler }, hold, decide) {
  const apply = async () => (await confirmed({
    question: hold.field ? `Empty “${hold.field}” in ${counted(hold.count, "record")}?` : `Remove ${counted(hold.count, "record")}?`,
    consequence: "The old values stay in the list of changes. They come back if the site shows them again.",
    yes: hold.field ? "Empty the field" : "Remove records",
    no: "Go back",
  })) && decide(`confirm?hold=${hold.id}`, "Confirmed.");
  const field = hold.field?.split(".")[0];
  const isItsOwn = ({ type, fields }) => type === hold.type && (!field || Object.hasOwn(fields, field));
  const mend = Boolean(hold.causes.page_changed || hold.causes.connector_changed)
    && connectorLink(crawler, isItsOwn, "Mend the connector", { look: "primary", field });
  const advice = hold.state === "kept" ? "You chose to keep the old values. They stay until the site gives new ones."
    : mend ? "If the site only looks different now, pick the values again in the connector, and this goes away."
    : "If this is a fault of the site, do nothing: it goes away with the first run after the site is mended.";
  return h("section.card.flush.hold", { "aria-label": effectOf(hold) },
    h("div.about",
      h("div.title", h("h2", effectOf(hold)), hold.state === "kept" ? badge("skipped", "Kept") : badge("paused", "Held")),
      h("p.muted", advice),
      hold.decided ? h("p", { role: "status" }, "Your decision is being carried out…") : h("div.buttons",
        mend,
        hold.state === "held" && actionButton(field ? "Keep old values" : "Keep the records", () => decide(`discard?hold=${hold.id}`, "The old values stay.")),
        actionButton("Confirm the change…", apply, { class: "risky" }))),
    !hold.decided && heldRecords(name, hold));
}

function heldPages(name, count, decide) {
  const remove = async () => (await confirmed({
    question: "Remove the pages that look gone?",
    consequence: "They leave search and downloads with their records, and all else that is held here is confirmed too.",
    yes: "Remove pages",
    no: "Keep them",
  })) && decide("confirm", "The pages are removed.");
  return card(`${counted(count, "stored page looks", "stored pages look")} gone`,
    h("p.muted", "An outage could look the same, so they stay until you or three runs in a row confirm it."),
    h("div.buttons", h("a.button", { href: crawlerHref(name, "pages", { outcome: "failed" }) }, "See the pages"),
      actionButton("Remove now", remove, { class: "risky" })));
}

export async function reviewTab(context) {
  const { name, signal } = context;
  const element = h("div.stack", { tabindex: -1 });
  let holds = [];
  let shown;

  async function refresh() {
    const [{ items }, { latest }] = await Promise.all([get(crawlerPath(name, "holds"), { limit: 1000 }), get(crawlerPath(name))]);
    holds = items.toSorted((a, b) => a.state.localeCompare(b.state));
    const pages = latest.warnings.removal_held;
    if (shown === (shown = JSON.stringify([holds, pages]))) return;
    replace(element, pages > 0 && heldPages(name, pages, decide), holds.map((hold) => holdCard(context, hold, decide)),
      !pages && !holds.length && h("div.card", empty("Nothing is held",
        "If a run would remove many records, or empty a field in many, it waits here for your decision. How many is set under Settings, More options.",
        h("a.button", { href: crawlerHref(name, "changes") }, "See what changed"))));
  }

  async function decide(rest, done) {
    await call("POST", crawlerPath(name, rest));
    await refresh();
    toast(done);
    element.focus({ preventScroll: true }); // Its button has gone.
  }

  await refresh();
  poll(signal, () => 3, refresh);
  return element;
}
