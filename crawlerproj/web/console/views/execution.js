// One execution, live: progress, pages over time, outcomes and reasons.

import { actionButton, confirmed, toast } from "../actions.js";
import { call, crawlerPath, get } from "../api.js";
import { pagesOverTime } from "../chart.js";
import { h, patch } from "../dom.js";
import { bytes, counted, fromNow, number, sentence, sum, took } from "../format.js";
import { badge, card, notice, outcomeBar, stats, table } from "../parts.js";
import { poll } from "../polling.js";
import { crawlerHref } from "../routes.js";
import { OUTCOMES, SAME_COMMAND, USABLE, explained, hasEnded, titleOf, whyWaiting } from "../words.js";
import { warnings } from "./warnings.js";

const CANCEL = {
  question: "Cancel this run?",
  consequence: "It cannot be resumed. The pages that it has stored stay.",
  yes: "Cancel run",
  no: "Go back",
};

const cancelled = ({ state }) =>
  (state === "cancelled" ? "Cancelled." : `It had already ${state}, so there was nothing to cancel.`);
const pagesHref = ({ crawler, execution }, filter) =>
  crawlerHref(crawler, "pages", { execution, ...filter });

export async function executionTab({ crawler, name, query, signal, runs }) {
  const path = crawlerPath(name, `executions/${encodeURIComponent(query.execution ?? "latest")}`);
  const element = h("div.stack");
  const isLatest = !query.execution;
  let execution;
  let asked = 0;

  async function refresh() {
    const turn = ++asked;
    const fresh = await get(path);
    // The counts are the crawler's, so they belong beside its latest execution only.
    const stored = isLatest && hasEnded(fresh) ? await get(crawlerPath(name, "page-counts")) : null;
    if (turn !== asked) return; // A button has asked since.
    execution = fresh;
    if (isLatest) runs.saw(execution);
    patch(element, draw(execution, send, isLatest, stored, isLatest && crawler.fast_crawl));
  }

  async function send(rest, done) {
    const summary = await call("POST", crawlerPath(name, rest)).finally(refresh);
    toast(typeof done === "function" ? done(summary) : done);
    if (document.activeElement === document.body) element.querySelector("h2").focus(); // Its button has gone.
  }

  await refresh();
  runs.onchange = refresh;
  // The guards have their say a little after the end.
  const isSettled = () => hasEnded(execution) && Date.now() - Date.parse(execution.ended_at) > 60_000;
  poll(signal, () => (isSettled() ? 15 : 1.5), refresh);
  return element;
}

function draw(execution, send, isLatest, stored, hasPasses) {
  const { counts, progress, spider } = execution;
  const usable = sum(USABLE.map((outcome) => counts[outcome]));
  const itemsHref = crawlerHref(execution.crawler, "items", { execution: execution.execution });
  return [
    h("section.card.execution",
      h("div.row",
        h("div.title", { role: "status" }, h("h2", { tabindex: -1 }, titleOf(execution)),
          badge(execution.state)),
        h("p.muted", execution.scheduled ? "Started by its schedule " : "Started ",
          fromNow(execution.created_at)),
        h("div.buttons", hasEnded(execution)
          ? hasPasses && passControl(execution, send)
          : execution.kind === "full" && controls(execution, send))),
      h("div", progress && progressBar(progress)),
      h("div.notices", waiting(execution), warnings(execution, isLatest)),
      stats(
        spider && ["Items", h("a", { href: itemsHref }, number(execution.items)), "from this run"],
        ["Pages", number(usable), `${number(counts.new)} new, ${number(counts.changed)} changed`],
        ["Failed", number(counts.failed), `of ${counted(sum(Object.values(counts)), "URL")}`],
        !spider && ["Stored", bytes(execution.stored_bytes), "added by this run"],
        ["Time", took(execution), hasEnded(execution) ? "from start to end" : "so far"]),
      h("div", stored && storedPages(usable, stored, spider))),
    h("div.columns",
      card("Pages over time", h("p.caption", "Running total, whatever the outcome"), pagesOverTime(execution)),
      outcomes(execution)),
    execution.reasons.length > 0 && reasons(execution),
    spider && isLatest && hasEnded(execution) && h("p.muted", "To crawl again, run the same scrapy command."),
  ];
}

function controls({ execution, state, spider }, send) {
  const steer = (verb, done) => send(`executions/${execution}/${verb}`, done);
  return [
    state === "paused"
      ? !spider && actionButton("Resume", () => steer("resume", "Resumed."), { class: "primary" })
      : actionButton("Pause", () => steer("pause", "Paused.")),
    actionButton("Cancel", async () => (await confirmed(CANCEL)) && steer("cancel", cancelled)),
  ];
}

function passControl({ execution, fast_passes_stopped: stopped }, send) {
  const [label, verb, done] = stopped
    ? ["Resume fast passes", "resume", "Fast passes go on."]
    : ["Pause fast passes", "pause", "Fast passes are paused."];
  return actionButton(label, () => send(`executions/${execution}/${verb}`, done));
}

function progressBar({ done, queued }) {
  return h("div.progress",
    h("progress", { value: done, max: done + queued || 1, "aria-label": "URLs done" }),
    h("p.muted", `${number(done)} done`, queued > 0 && `, ${number(queued)} to go`));
}

/** Says why search and downloads have another number of pages than this execution. */
function storedPages(usable, { stored, duplicates, notices }, spider) {
  const causes = [
    stored > usable && `${counted(stored - usable, "page is", "pages are")} kept from other runs`,
    stored < usable && (spider ? "not every answer to the spider is stored" : "some pages have been removed since"),
    duplicates > 0 && `${counted(duplicates, "duplicate is", "duplicates are")} left out`,
    notices > 0 && `${counted(notices, "“not found” page or notice is", "“not found” pages or notices are")} left out`,
  ].filter(Boolean);
  const total = counted(stored - duplicates - notices, "page");
  return causes.length > 0 && h("p.muted", `Search and downloads have ${total}: ${new Intl.ListFormat("en").format(causes)}.`);
}

function waiting({ state, progress, spider, fast_passes_stopped: stopped }) {
  if (stopped) return notice("paused", "Fast passes are paused.", "No page is checked until you resume them, or the next run starts.");
  if (state === "paused") {
    return notice("paused", "Paused.", spider ? SAME_COMMAND : "It goes on from here when you resume it.");
  }
  return progress?.waiting ? notice("running", "Waiting:", whyWaiting(progress.waiting)) : null;
}

function outcomes(execution) {
  const { counts } = execution;
  return card("Outcomes", outcomeBar(counts), h("ul.legend", OUTCOMES.map((outcome) =>
    h("li", h("a", { href: pagesHref(execution, { outcome }), "data-tone": outcome },
      h("span", sentence(outcome)), " ",
      h("span.count", { class: !counts[outcome] && "muted" }, number(counts[outcome])))))));
}

function reasons(execution) {
  const failedFirst = (a, b) => (b.outcome === "failed") - (a.outcome === "failed") || b.count - a.count;
  const columns = [
    ["Reason", ({ outcome, reason }) => [
      h("a.name", { href: pagesHref(execution, { outcome, reason }) }, explained(reason, execution.spider).label),
      h("p.muted", explained(reason, execution.spider).advice),
    ], "widest"],
    ["Outcome", ({ outcome }) => badge(outcome)],
    ["URLs", ({ count }) => number(count), "numeric"],
  ];
  return h("section.card.flush", h("h2", "What was not stored, and why"),
    table("Reasons", columns, execution.reasons.toSorted(failedFirst)));
}
