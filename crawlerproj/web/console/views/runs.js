// Follows a crawler's executions and schedule while one of its tabs is open.

import { crawlerPath, get } from "../api.js";
import { poll } from "../polling.js";

const EVERY_S = 5;
const stageOf = (latest) => `${latest?.execution} ${latest?.state}`;

/** Calls `show` with each status. A view may set `onchange`, and report what it reads itself with `saw`. */
export function followRuns(crawler, signal, show) {
  let status = crawler;
  const runs = {
    onchange() {},
    saw(latest) {
      show((status = { ...status, latest }));
    },
  };
  show(status);
  poll(signal, () => EVERY_S, async () => {
    const fresh = await get(crawlerPath(crawler.name, "status"));
    const hasMoved = stageOf(fresh.latest) !== stageOf(status.latest);
    show((status = fresh));
    if (hasMoved && !signal.aborted) await runs.onchange();
  });
  return runs;
}
