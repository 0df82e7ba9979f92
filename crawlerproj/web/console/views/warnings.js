// What an execution needs its owner to know, each with the way to mend it.

import { h } from "../dom.js";
import { counted, number, shortened } from "../format.js";
import { notice } from "../parts.js";
import { crawlerHref } from "../routes.js";
import { heldNotice } from "./review.js";

const LIMITS = ["max_pages", "budget"];

export function warnings({ crawler, spider, state, stop_reason, warnings, traps }, isLatest) {
  const settings = () => !spider && h("a.button", { href: crawlerHref(crawler, "settings") }, "Open settings");
  return [
    stop_reason === "start_error" && notice("failed", "The spider's start raised an error.", "Its log has the traceback."),
    state === "failed" && stop_reason !== "start_error" && notice("failed", "No usable page was found.", "The reasons are below.", settings()),
    stop_reason && stop_reason !== "start_error" && (LIMITS.includes(stop_reason)
      ? notice("paused", "It stopped at the page limit.", "More pages are linked.", settings())
      : notice("paused", "The spider was closed early:", shortened(stop_reason, 200))),
    warnings.empty_shell > 0 && notice("paused", "JavaScript may be needed.",
      `${counted(warnings.empty_shell, "page looks", "pages look")} empty without it.`, settings()),
    warnings.blocked > 0 && notice("failed", "The site stood in the way.",
      `${counted(warnings.blocked, "address", "addresses")} gave a notice instead of a page. Stored pages are kept; the reasons are below.`),
    warnings.soft_404 > 0 && notice("paused", "Some links lead nowhere.",
      `${counted(warnings.soft_404, "address shows", "addresses show")} the site's “not found” page, which is left out of search.`),
    warnings.removal_held > 0 && notice("paused",
      `${counted(warnings.removal_held, "stored page looks", "stored pages look")} gone.`,
      "An outage could look the same, so nothing is removed until you or later executions confirm it.",
      isLatest && h("a.button", { href: crawlerHref(crawler, "review") }, "Review")),
    isLatest && heldNotice(crawler, warnings),
    traps.length > 0 && notice("skipped", "These kinds of address were left alone:",
      traps.map(({ pattern, count }) => `${pattern} (${number(count)})`).join(", ")),
  ];
}
