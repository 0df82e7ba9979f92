// One crawler: its heading, and a tab for each thing that it has.

import { actionButton } from "../actions.js";
import { ApiError, call, crawlerPath, get } from "../api.js";
import { h, patch } from "../dom.js";
import { empty, failure, heading } from "../parts.js";
import { crawlerHref, go, href, reload } from "../routes.js";
import { STRATEGIES, hasEnded } from "../words.js";
import { changesTab } from "./changes.js";
import { connectorsTab } from "./connectors/list.js";
import { nextRunOf, startOf } from "./crawlers.js";
import { downloadsTab } from "./downloads.js";
import { entitiesTab } from "./entities.js";
import { executionTab } from "./execution.js";
import { graphTab } from "./graph.js";
import { historyTab } from "./history.js";
import { itemsTab } from "./items.js";
import { pageTab } from "./page.js";
import { pagesTab } from "./pages.js";
import { planTab } from "./plan.js";
import { problemsTab } from "./problems.js";
import { queriesTab } from "./queries.js";
import { recordTab } from "./record.js";
import { heldNotice, reviewTab } from "./review.js";
import { followRuns } from "./runs.js";
import { searchTab } from "./search.js";
import { settingsTab } from "./settings.js";
import { tabBar } from "./tabs.js";

const TABS = new Map([
  ["", { label: "Overview", view: executionTab }],
  ["items", { label: "Items", view: itemsTab, needsSpider: true }],
  ["pages", { label: "Pages", view: pagesTab }],
  ["page", { under: "pages", view: pageTab }],
  ["problems", { label: "Problems", view: problemsTab }],
  ["search", { label: "Search", view: searchTab }],
  ["queries", { label: "Queries", view: queriesTab }],
  ["entities", { label: "Records", view: entitiesTab }],
  ["connectors", { label: "Connectors", view: connectorsTab, beforeRun: "Run it once first. A connector is made by clicking values on the pages that a run has stored." }],
  ["record", { under: "entities", view: recordTab }],
  ["changes", { label: "Changes", view: changesTab }],
  ["review", { under: "changes", view: reviewTab }],
  ["graph", { label: "Link graph", view: graphTab }],
  ["plan", { under: "graph", view: planTab }],
  ["downloads", { label: "Downloads", view: downloadsTab }],
  ["history", { label: "History", view: historyTab }],
  ["settings", { label: "Settings", view: settingsTab }],
]);

export async function crawlerView(context) {
  const [, name, path = ""] = context.parts;
  const tab = TABS.get(path);
  if (!name || !tab) throw new ApiError(404, "The console has no such page.");
  const crawler = await get(crawlerPath(name));
  const run = () => actionButton("Run now", async () => {
    await call("POST", crawlerPath(name, "executions"));
    go(crawlerHref(name));
  }, { class: "primary" });

  const runButton = run();
  const nextRun = h("span");
  // A form keeps its edits undisturbed, also if the crawler is deleted meanwhile.
  const runs = followRuns(crawler, path === "settings" ? AbortSignal.abort() : context.signal, (status) => {
    runButton.hidden = !status.latest || !hasEnded(status.latest);
    patch(nextRun, status.next_run && [" · Next run ", nextRunOf(status)]);
  });
  const hasContent = crawler.latest || path === "settings";
  if (!hasContent) runs.onchange = reload;
  const content = hasContent
    ? await tab.view({ ...context, crawler, name, runs }).catch((error) => h("div.card", failure(error)))
    : h("div.card", empty("This crawler has not run yet", crawler.spider
      ? "Start it with its scrapy command."
      : tab.beforeRun ?? "What it finds will appear here.", !crawler.spider && run()));

  const about = [startOf(crawler), crawler.url_count > 0 && [" · ", STRATEGIES[crawler.strategy ?? "sub"][0]], nextRun];
  return [
    h("a.back", { href: href("") }, "Crawlers"),
    heading(name, about, !crawler.spider && runButton),
    tabBar(crawler, TABS, tab.under ?? path),
    ["entities", "changes"].includes(path) && heldNotice(name, crawler.latest?.warnings),
    content,
  ];
}
