// The API's codes in plain words. Codes may be added, so every look-up has a fallback.

import { sentence } from "./format.js";
import { readableUrl } from "./readable-url.js";

export const USABLE = ["new", "changed", "unchanged"];
export const OUTCOMES = [...USABLE, "redirected", "skipped", "failed", "removed"];
export const hasEnded = ({ state }) => ["finished", "failed", "cancelled"].includes(state);
export const titleOf = ({ kind, number }) => (kind === "fast" ? "Fast pass" : `Run ${number}`);

export const STRATEGIES = {
  sub: ["Sub-pages", "Everything under these URLs"],
  all: ["Whole site", "Everything on their sites"],
  specific: ["Specific pages", "Only these URLs"],
};

const MEANINGS = {
  new: ["Stored for the first time", "The crawler fetched this page, and had not seen it before."],
  changed: ["Changed since the last visit", "The new version is stored."],
  unchanged: ["The same as on the last visit", "The stored version is up to date."],
  redirected: ["Leads to another address", "That address is crawled instead, if it is in scope."],

  robots: ["Blocked by robots.txt", "The site's robots.txt file tells crawlers to stay away. Whoever runs the site can change that."],
  noindex: ["Marked as noindex", "The page asks to be left out of search, so it is not stored."],
  content_type: ["Not a page or a document", "It is a kind of file that the crawler does not keep, such as a video."],
  trap: ["Not a page of its own", "It looks like a filter, a tool or a calendar that never ends. If such pages are real, add them to “Always take these as pages” in the settings."],
  bot_challenge: ["Stopped by bot protection", "A firewall showed a check instead of the page. Any earlier version is kept. Ask whoever runs the site to let the crawler in."],
  maintenance: ["Down for maintenance", "The site showed a notice instead of the page. Any earlier version is kept, and the next run tries again."],
  outage: ["A notice instead of the page", "Different pages all turned into one text, so their earlier versions are kept. If that text is real, add them to “Always take these as pages”."],
  consent_wall: ["Asks for consent first", "The site shows the page only after a visitor agrees. Any earlier version is kept. Ask your operator to give the crawler the consent cookie."],
  login_wall: ["Only a login form", "The site shows this page only to people who are logged in. Any earlier version is kept."],
  soft_404: ["Page not found", "The site shows its “not found” page here. Correct the links that lead here, or restore the page."],
  unverified: ["Being checked", "It may be a notice instead of a page. The end of the run decides."],
  empty: ["Empty page", "The site answered, but sent no content."],
  too_large: ["Too large", "The file is over the size limit, which you can raise in the settings."],
  redirect_loop: ["Redirects in a circle", "Its redirects never arrive at a page. Visitors get an error too."],
  private_address: ["On a private network", "The crawler may only visit public addresses, unless your operator allows this one."],
  tls: ["No secure connection", "The site's certificate is out of date or not trusted, or its encryption is obsolete or failed. Visitors may get a warning too. For a very old server, turn on “Accept obsolete encryption” in the settings."],
  login: ["Could not log in", "The site refused the crawler's login, or its login page was down."],
  poison: ["Could not be handled", "The crawler broke down on this page several times, and left it. Tell your operator."],
  unstorable: ["Could not be stored", "The database refused this page's record. Any earlier version is kept. Tell your operator."],
  internal: ["A fault on our side", "Nothing is wrong with the site. Tell your operator."],
  timeout: ["Too slow to answer", "The time limit passed on every try. You can raise it in the settings."],
  connection: ["Could not connect", "The site was down, or cut the connection. Check that the address opens in your browser."],
  dns: ["Site name not found", "No site was found under this name. Check the spelling."],
  robots_unavailable: ["The site seems to be down", "It failed even the first request, for its robots.txt, and nothing may be fetched without that. Any stored pages are kept. If the site opens in your browser, ask whoever runs it to check /robots.txt."],
  crawl_delay: ["The site asks for long waits", "Its robots.txt asks for a longer wait between pages than the crawler can keep."],
  browser: ["JavaScript could not be run", "The crawler's browser failed, or is not installed. Tell your operator."],

  out_of_scope: ["Outside the crawler's scope", "The start URLs do not cover it. Add it to them, or crawl the whole site."],
  excluded: ["Left out by your rules", "A rule in the crawler's settings keeps it out."],
  action: ["Could change the site", "It looks like a button, such as Delete, or like part of the admin area. A crawler that logs in leaves those alone."],
  max_depth: ["Too many clicks away", "It lies further from a start URL than the settings allow."],
  nofollow: ["Only linked with nofollow", "The pages that link to it ask crawlers not to follow."],
  max_pages: ["The page limit was reached", "The run was full before this URL had its turn."],
  budget: ["The budget was used up", "The run's pages went to other URLs."],
  not_linked: ["Nothing links to it", "No page or sitemap that the crawler read leads here. Link to it, or add it as a start URL."],
  sitemap: ["A sitemap", "It is read for the addresses that it lists, and is not stored as a page."],
  queued: ["Waiting for its turn", "The run has not reached it yet."],
  cancelled: ["Cancelled before its turn", "Run the crawler again to fetch it."],

  closed: ["The spider closed before its turn", "The run ended early, and this URL was still waiting."],
  not_requested: ["Not requested", "The spider made no request for it, or a filter such as allowed_domains dropped it."],
  ignored: ["Dropped by a middleware", "One of the spider's middlewares chose not to go on with this request."],

  http_401: ["Login needed", "The site shows this page only to people who are logged in."],
  http_403: ["Access refused", "The site turned the crawler away. A firewall or bot protection may be the cause."],
  http_404: ["Page not found", "The site has no page at this address. Correct the links that lead here, or restore the page."],
  http_410: ["Page deleted", "The site says that this page is gone for good. Remove the links that lead here."],
  http_429: ["Too many requests", "The site asked the crawler to slow down. Lower the speed in the settings."],
  http_503: ["Site unavailable", "The site was overloaded or under maintenance. The next run tries again."],
  http_4: ["Request refused", "The site would not serve this address."],
  http_5: ["Error on the site", "The site's server failed on every try. The next run tries again."],
};

// A user's spider has no settings form, and its own code may be at fault.
const FOR_SPIDERS = {
  new: ["Fetched", "The site answered, and the spider got the answer."],
  internal: ["The spider raised an error", "A callback, middleware or pipeline failed. The spider's log has the traceback."],
  unstorable: ["Could not be saved", "The request, or what came of it, cannot be stored. The spider's log says why."],
  too_large: ["Too large", "The file is over the spider's size limit."],
  timeout: ["Too slow to answer", "The spider's time limit passed on every try."],
  trap: ["Not a page of its own", "It looks like a filter, a tool or a calendar that never ends. If such pages are real, name them with -a always_fetch."],
  cancelled: ["Cancelled before its turn", "Run the spider again to fetch it."],
  http_429: ["Too many requests", "The site asked the spider to slow down. Give it a lower -a rate."],
};

export const meansDown = (reason) => /^(robots_unavailable|connection|timeout|maintenance|http_5\d\d)$/.test(reason);

export const SAME_COMMAND = "Run the same scrapy command to go on from here.";

export function explained(code, spider = null) {
  const [label, advice] = (spider ? FOR_SPIDERS[code] : null) ?? MEANINGS[code] ?? MEANINGS[code.slice(0, 6)] ?? [];
  const status = /^http_(\d+)$/.exec(code)?.[1];
  if (status) return { label: `${label ?? "Answered"} (${status})`, advice: advice ?? "" };
  return { label: label ?? sentence(code.replaceAll("_", " ")), advice: advice ?? "" };
}

/** The server's `detail` speaks of options by their keys. Any other wording passes unchanged. */
export function plainDetail(detail) {
  return sentence(readableUrl(detail)
    .replace(/^the strategy is \w+, which covers/, "the crawler covers")
    .replace(/^the strategy is specific, and /, "")
    .replace("the exclude glob", "the pattern")
    .replace(/^it lies (\d+) links from a start URL, and max_depth is/, "it lies $1 clicks from a start URL, and the settings allow")
    .replace("that drop_params names", "that your settings ignore")
    .replace(/ tasks(?=,| went)/, " pages")
    .replace("add a glob to always_fetch", "add it to “Always take these as pages”")
    .replace("add a glob for it to auth.allow_links", "allow its path in the login's settings")
    .replace("an exclude glob", "a pattern under “Leave out”")
    .replace("and rendering is off", "and “Run JavaScript” is off")
    .replace("the option legacy_tls allows obsolete TLS", "“Accept obsolete encryption” in the settings allows that")
    .replace("no include glob", "none of the allowed paths")
    .replace("needs --render auto", "needs “Run JavaScript”"));
}

export function whyWaiting(said) {
  if (said.startsWith("no worker is alive")) {
    return "No worker is running. The run goes on as soon as your operator starts one.";
  }
  if (said === "its spider is not running") return `Its spider is not running. ${SAME_COMMAND}`;
  return `${readableUrl(said)}.`;
}
