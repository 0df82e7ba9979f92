// Broken links, and stored pages that could not be read in full.

import { actionButton, toast } from "../actions.js";
import { call, crawlerPath, get } from "../api.js";
import { h, patch } from "../dom.js";
import { counted, number, sentence } from "../format.js";
import { listing } from "../listing.js";
import { notice, pageLink, table } from "../parts.js";
import { poll } from "../polling.js";
import { explained } from "../words.js";
import { connectorLink } from "./connectors/links.js";
import { reworded } from "./connectors/preview.js";

const LINKS_SHOWN = 3;
const FOR_DEVELOPERS = ["broken", "internal", "poison"]; // Their details name exceptions.
const PROBLEMS = {
  broken: "The file is damaged",
  encrypted: "The file needs a password",
  unsupported: "This kind of file cannot be read",
  too_large: "Too large to read in full",
  timeout: "Too slow to read in full",
  truncated: "Only its start was read",
  needs_ocr: "A scan without text",
  entities: "A record's value could not be read",
  lost: "The stored copy is missing",
  unstorable: "Its text could not be saved",
  unindexed: "Left out of search",
  undelivered: "The webhook refused its change",
};

function section(title, list, ...more) {
  return h("section.card.flush", h("div.table-heading", h("h2", title), more), list.element);
}

function brokenLinks({ name, spider }) {
  const linking = ({ url, linked_from }) => [
    linked_from.slice(0, LINKS_SHOWN).map((page) => h("p", pageLink(name, page))),
    linked_from.length > LINKS_SHOWN && h("p.muted", pageLink(name, url, `All ${number(linked_from.length)} pages`)),
  ];
  const columns = [
    ["Address", ({ url }) => pageLink(name, url)],
    ["What happened", ({ reason }) => explained(reason ?? "failed", spider).label],
    ["Linked from", linking],
  ];
  return listing(crawlerPath(name, "broken"), {}, (links) => table("Broken links", columns, links),
    () => h("p.none.muted", "The latest run found none."));
}

/** A connector's problem starts with its name, and is mended in its editor. */
function detailOf(crawler, { url, detail }) {
  const isItsOwn = ({ name, type, pages }) => detail.startsWith(`${name ?? `${type} on ${pages.join(", ")}`}: `);
  const link = connectorLink(crawler, isItsOwn, "Open in the connector", { look: "small", url });
  return [h("p.muted", sentence(link ? reworded(detail) : detail)), link];
}

function unreadPages(crawler) {
  const { name } = crawler;
  const columns = [
    ["Page", ({ url }) => pageLink(name, url)],
    ["Problem", (problem) =>
      [h("p", PROBLEMS[problem.reason] ?? "It could not be read"), !FOR_DEVELOPERS.includes(problem.reason) && detailOf(crawler, problem)], "wide"],
  ];
  return listing(crawlerPath(name, "problems"), {}, (problems) => table("Not read in full", columns, problems),
    () => h("p.none.muted", "Every stored page could be read."));
}

export async function problemsTab({ crawler, name, signal }) {
  const status = h("div.contents", { role: "status" });
  let waiting = 0;

  async function follow() {
    const before = waiting;
    waiting = (await get(crawlerPath(name, "search-status"))).pages_to_process;
    patch(status, waiting > 0 && notice("running", `${counted(waiting, "page")} to be read.`, "This list follows."));
    if (before && before !== waiting) await unread.refresh();
  }

  const [broken, unread] = await Promise.all([brokenLinks(crawler), unreadPages(crawler), follow()]);
  poll(signal, () => 5, follow);
  const again = actionButton("Read all pages again", async () => {
    await call("POST", crawlerPath(name, "reprocess"));
    toast("Texts and records are being made anew from the stored pages. The site is not asked.");
    await follow();
  });
  return h("div.stack", section("Broken links", broken), status, section("Not read in full", unread, again));
}
