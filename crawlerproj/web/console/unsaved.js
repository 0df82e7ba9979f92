// Asks before a view with edits is left.

import { confirmed } from "./actions.js";

const guards = new Set();
export const hasEdits = () => [...guards].some((isDirty) => isDirty());

/** Until `signal` aborts, leaving asks first whenever `isDirty()` is true. */
export function guardUnsaved(signal, isDirty) {
  if (signal.aborted) return;
  guards.add(isDirty);
  signal.addEventListener("abort", () => guards.delete(isDirty));
}

/** Lets the view be left without a question, as when what it edits is gone. */
export const forgetEdits = () => guards.clear();

export async function mayLeave() {
  const agreed = !hasEdits() || await confirmed({
    question: "Leave without saving?",
    consequence: "The changes that you made here will be lost.",
    yes: "Discard changes",
    no: "Keep editing",
  });
  if (agreed) forgetEdits();
  return agreed;
}

/** Calls `show` for each new address that may be gone to. Returns a function that notes the one shown. */
export function guardAddress(show) {
  let shown, latest;
  addEventListener("hashchange", async (event) => {
    latest = event;
    if (!hasEdits()) return show();
    const agreed = await mayLeave();
    if (latest !== event) return;
    if (agreed) show();
    else if (location.href !== shown) history.pushState(null, "", shown); // Back cannot be refused, only undone.
  });
  // A link is stopped before it is followed, so that staying leaves no trace in the history.
  addEventListener("click", async (event) => {
    const link = event.target.closest("a[href^='#']:not([target])");
    if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
    if (link.href === location.href || !hasEdits()) return;
    event.preventDefault();
    if (await mayLeave()) location.assign(link.href);
  });
  addEventListener("beforeunload", (event) => hasEdits() && event.preventDefault());
  return () => (shown = location.href);
}
