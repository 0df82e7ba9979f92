// A crawler's executions, newest first.

import { crawlerPath } from "../api.js";
import { h } from "../dom.js";
import { bytes, moment, took } from "../format.js";
import { listing } from "../listing.js";
import { badge, chips, empty, table } from "../parts.js";
import { poll } from "../polling.js";
import { crawlerHref } from "../routes.js";
import { titleOf } from "../words.js";
import { resultOf } from "./crawlers.js";

export async function historyTab({ crawler, name, query: { kind }, signal }) {
  const columns = [
    ["Run", (e) => h("a.name", { href: crawlerHref(name, "", { execution: e.execution }) }, titleOf(e))],
    ["Status", (e) => badge(e.state)],
    ["Result", resultOf],
    ["Started", (e) => moment(e.created_at)],
    ["Time", took, "numeric"],
    ["Stored", (e) => bytes(e.stored_bytes), "numeric"],
  ];
  const list = await listing(crawlerPath(name, "executions"), { kind },
    (executions) => table("Runs", columns, executions),
    () => empty("None yet", "They are listed here as soon as they start."));
  poll(signal, () => 10, list.refresh);
  return h("div.stack",
    crawler.fast_crawl && chips("Kind", [
      { text: "Full runs", href: crawlerHref(name, "history"), current: !kind },
      { text: "Fast passes", href: crawlerHref(name, "history", { kind: "fast" }), current: !!kind },
    ]),
    h("div.card.flush", list.element));
}
