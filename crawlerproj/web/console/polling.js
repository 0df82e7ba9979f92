// Keeps a view fresh for as long as it is open and its tab can be seen.

import { patch } from "./dom.js";
import { sentence } from "./format.js";

const LONGEST_BACKOFF_S = 30;
const showPollError = (text) => patch(document.getElementById("poll-error"), text);
const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

async function untilVisible() {
  while (document.hidden) {
    await new Promise((resolve) => {
      document.addEventListener("visibilitychange", resolve, { once: true });
    });
  }
}

/** Calls `refresh` after every `seconds()`, until `signal` aborts. */
export async function poll(signal, seconds, refresh) {
  signal.addEventListener("abort", () => showPollError(null));
  let backoff = 0;
  while (!signal.aborted) {
    await sleep(backoff || seconds());
    await untilVisible();
    if (signal.aborted) return;
    try {
      await refresh();
      backoff = 0;
      showPollError(null);
    } catch (error) {
      if (signal.aborted) return;
      backoff = error.retryAfter || Math.min(backoff * 2 || 2, LONGEST_BACKOFF_S);
      showPollError(`This view may be out of date, and keeps trying. ${sentence(error.message)}`);
    }
  }
}
