// Remembers how each view was left, so that Back and Forward find it as it was.

const visits = new Map();
const USER_MOVES = ["wheel", "touchstart", "keydown", "pointerdown"];
let current = { listed: new Map() };

history.scrollRestoration = "manual";

/** How many items each list of this view shows. */
export const listed = () => current.listed;

/** Notes how the view is left, and turns to the history's present entry. */
export function beginVisit() {
  if (current.isShown) {
    Object.assign(current, { top: scrollY, link: document.activeElement.getAttribute("href"), isShown: false });
  }
  if (!history.state?.visit) history.replaceState({ visit: Math.random() }, "");
  if (!visits.has(history.state.visit)) visits.set(history.state.visit, { listed: new Map() });
  const left = current;
  current = visits.get(history.state.visit);
  if (current === left) current.link = null; // The view is only drawn again.
}

/** Scrolls to where the view was left. Parts may still be loading, so it tries as the view grows. */
export function resumeVisit(view, signal) {
  current.isShown = true;
  const { top, link } = current;
  if (top === undefined) return;
  const growth = new ResizeObserver(() => {
    if (link) view.querySelector(`a[href="${CSS.escape(link)}"]`)?.focus({ preventScroll: true });
    scrollTo(0, top);
    if (!view.querySelector(".loading")) growth.disconnect();
  });
  growth.observe(view.lastElementChild);
  signal.addEventListener("abort", () => growth.disconnect());
  for (const move of USER_MOVES) addEventListener(move, () => growth.disconnect(), { signal });
}
