// What an execution needs its owner to know, each with the way to mend it.

import { h } from "../dom.js";
import { counted, number, shortened, sum } from "../format.js";
import { notice } from "../parts.js";
import { readableUrl } from "../readable-url.js";
import { crawlerHref } from "../routes.js";
import { meansDown } from "../words.js";
import { heldNotice } from "./review.js";

const LIMITS = ["max_pages", "budget"];
const MOST_PAGES = 100_000;

function failed(reasons, settings) {
  const failures = reasons.filter(({ outcome }) => outcome === "failed");
  return failures.length && failures.every(({ reason }) => meansDown(reason))
    ? notice("failed", "The site seems to be down.", "It gave only errors, or no answer. Stored pages are kept. If the address is right, run again when the site is back.")
    : notice("failed", "No usable page was found.", "The reasons are below.", settings);
}

function loginTrouble(crawler, reasons, state) {
  const count = (...codes) => sum(reasons.filter(({ outcome, reason }) => outcome === "failed" && codes.includes(reason)).map(({ count }) => count));
  const open = (label) => h("a.button", { href: crawlerHref(crawler, "settings/login") }, label);
  if (count("login")) {
    return notice("failed", "The login did not work", `for ${counted(count("login"), "address", "addresses")}. Stored pages are kept.`, open("Check the login"));
  }
  return state === "failed" && count("http_401", "login_wall") > 0
    && notice("failed", "This site needs a login.", "It shows its pages only to people who are logged in.", open("Add a login"));
}

function atTheLimit(cap, counts, settings) {
  if (cap) {
    return notice("paused", `It stopped at your operator's cap of ${counted(cap, "page")}.`,
      "More pages are linked. Ask your operator to raise the cap; the crawler's settings cannot.");
  }
  return sum(Object.values(counts)) >= MOST_PAGES
    ? notice("paused", "It stopped at the most pages that one run can take.", "Narrow it, or split the site between crawlers.", settings)
    : notice("paused", "It stopped at the page limit.", "More pages are linked.", settings);
}

export function warnings({ crawler, spider, state, stop_reason, page_cap, counts, reasons, warnings, traps }, isLatest) {
  const settings = () => !spider && h("a.button", { href: crawlerHref(crawler, "settings") }, "Open settings");
  const login = !spider && loginTrouble(crawler, reasons, state);
  const walls = reasons.filter(({ reason }) => reason === "login_wall").map(({ count }) => count);
  return [
    login,
    stop_reason === "start_error" && notice("failed", "The spider's start raised an error.", "Its log has the traceback."),
    state === "failed" && stop_reason !== "start_error" && !login && failed(reasons, settings()),
    stop_reason && stop_reason !== "start_error" && (LIMITS.includes(stop_reason)
      ? atTheLimit(page_cap, counts, settings())
      : notice("paused", "The spider was closed early:", shortened(stop_reason, 200))),
    warnings.empty_shell > 0 && notice("paused", "JavaScript may be needed.",
      `${counted(warnings.empty_shell, "page looks", "pages look")} empty without it.`, settings()),
    warnings.blocked > (login ? sum(walls) : 0) && notice("failed", "The site stood in the way.",
      `${counted(warnings.blocked, "address", "addresses")} gave a notice instead of a page. Stored pages are kept; the reasons are below.`),
    warnings.soft_404 > 0 && notice("paused", "Some links lead nowhere.",
      `${counted(warnings.soft_404, "address shows", "addresses show")} the site's “not found” page, which is left out of search.`),
    warnings.removal_held > 0 && notice("paused",
      `${counted(warnings.removal_held, "stored page looks", "stored pages look")} gone.`,
      "An outage could look the same, so nothing is removed until you or later runs confirm it.",
      isLatest && h("a.button", { href: crawlerHref(crawler, "review") }, "Review")),
    isLatest && heldNotice(crawler, warnings),
    traps.length > 0 && notice("skipped", "These kinds of address were left alone:",
      traps.map(({ pattern, count }) => `${readableUrl(pattern)} (${number(count)})`).join(", ")),
  ];
}
