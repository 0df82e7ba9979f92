// Shows the view that the address names.

import { ApiError } from "./api.js";
import { h, replace } from "./dom.js";
import { identify } from "./identity.js";
import { failure, heading } from "./parts.js";
import { beginVisit, resumeVisit } from "./revisits.js";
import { currentRoute, href } from "./routes.js";
import { forgetToken, takeTokenFromAddress, token } from "./session.js";
import { guardAddress, hasEdits, mayLeave } from "./unsaved.js";
import { topBar } from "./views/bar.js";
import { brandsView } from "./views/brands.js";
import { crawlerView } from "./views/crawler.js";
import { crawlersView } from "./views/crawlers.js";
import { fleetView } from "./views/fleet.js";
import { newCrawlerView } from "./views/form.js";
import { importView } from "./views/import.js";
import { mapView } from "./views/map.js";
import { signInAgain, signInView } from "./views/sign-in.js";

const VIEWS = new Map([
  ["", crawlersView],
  ["new", newCrawlerView],
  ["crawlers", crawlerView],
  ["import", importView],
  ["map", mapView],
  ["brands", brandsView],
  ["fleet", fleetView],
]);
const main = document.getElementById("view");
let leaving = new AbortController();
let me = null;
let shownPath = null;

function signOut(why) {
  forgetToken();
  me = null;
  show(why);
}

/** Whoever signs in next may be of another brand, so the address is not kept for them. */
async function leave() {
  if (!(await mayLeave())) return;
  history.replaceState(history.state, "", "#/");
  signOut();
}

async function viewOf(route, signal) {
  try {
    if (!me || route.query.brand !== me.askedFor) me = await identify(route);
  } catch (error) {
    if (error.status !== 403) throw error;
    return signOut("That token is for a search box, and cannot open the console. Ask for a full token.");
  }
  const view = VIEWS.get(route.parts[0] ?? "");
  if (!view) throw new ApiError(404, "The console has no such page.");
  return view({ ...route, me, signal });
}

function failedView(error) {
  const back = h("a.button", { href: href("", { brand: me?.askedFor }) }, "All crawlers");
  return [heading("This page could not be shown", null, back), h("div.card", failure(error))];
}

async function show(whySignedOut) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  if (takeTokenFromAddress()) me = null;
  noteShown();
  beginVisit();
  const route = currentRoute();
  main.setAttribute("aria-busy", "true");
  const content = token() ? await viewOf(route, signal).catch(failedView) : signInView(whySignedOut);
  if (signal.aborted) return;

  const focused = document.activeElement !== main && document.activeElement.id;
  replace(document.getElementById("bar"), topBar(me, route, leave));
  replace(main, content);
  main.removeAttribute("aria-busy");
  const names = [...main.querySelectorAll(".tabs [aria-current], h1")].map((e) => e.textContent);
  document.title = [...names, "crawlerproj"].join(" · ");

  // A tab or a filter keeps the focus. Otherwise a screen reader starts at the new heading.
  const path = route.parts.join("/");
  const kept = !main.querySelector("[autofocus]") && focused && document.getElementById(focused);
  const start = main.querySelector("[autofocus]") ?? (shownPath !== null && main.querySelector("h1"));
  if (kept || start) (kept || start).focus({ preventScroll: true });
  if (!kept || path !== shownPath) scrollTo(0, 0);
  resumeVisit(main, signal);
  shownPath = path;
}

document.getElementById("skip").onclick = () => main.focus();
const noteShown = guardAddress(show);
addEventListener("token-refused", () => {
  const why = "That token is not valid. It may have been revoked, or be from before the server's restart.";
  if (hasEdits()) signInAgain(why);
  else signOut(why);
});
show();
