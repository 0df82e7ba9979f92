// The crawler's keys that the form shows. A field left empty takes the server's default.

import { number } from "../format.js";
import { STRATEGIES } from "../words.js";

export const NAME = {
  key: "name", label: "Name", kind: "text", required: true, placeholder: "e.g. help-center",
  hint: "Lower-case letters, digits, dots, dashes and underscores.",
  pattern: " *[a-z0-9][a-z0-9._\\-]{0,63} *",
  unfit: "Use up to 64 of these, without spaces or capitals, and start with a letter or digit.",
};

export const COMMON = [
  { key: "strategy", label: "What to crawl", kind: "cards", usual: "sub", choices: STRATEGIES },
  { key: "exclude", label: "Leave out", kind: "lines", placeholder: "e.g. /cart/* or *.pdf",
    hint: "Paths to skip, one on each line. * stands for anything." },
];

export const pageLimit = (caps) => ({
  key: "max_pages", label: "Page limit", kind: "number", min: 1, placeholder: number(caps.pages),
  hint: `For each run. Your brand is held to ${number(caps.pages)}.`,
});

export const folded = (caps) => ({
  "Scope": [
    { key: "include", label: "Only these paths", kind: "lines", placeholder: "e.g. /help/*",
      hint: "One on each line. Empty: all." },
    { key: "drop_params", label: "Ignore URL parameters", kind: "lines", placeholder: "e.g. sort",
      hint: "One name on each line. * is all of them." },
    { key: "max_depth", label: "Most clicks from a start URL", kind: "number", placeholder: "No limit" },
    { key: "budget", label: "Page budget", kind: "number", min: 1, placeholder: "None",
      hint: "Shared between the sites, by their importance." },
    { key: "subdomains", label: "Include subdomains", kind: "switch", usual: false, widens: true,
      hint: "Goes with “Whole site”." },
    { key: "any_site", label: "Follow links to other sites", kind: "switch", usual: false, widens: true,
      hint: "Goes with “Whole site”." },
    { key: "sitemaps", label: "Read sitemaps", kind: "switch", usual: true,
      hint: "Finds pages that nothing links to." },
    { key: "cut_traps", label: "Avoid endless series", kind: "switch", usual: true,
      hint: "Such as a calendar with a page for every day, or a shop's filters." },
    { key: "always_fetch", label: "Always take these as pages", kind: "lines", placeholder: "e.g. *colour=*",
      hint: "One on each line. For real pages that were taken for a filter, a notice or a duplicate." },
  ],
  "Content": [
    { key: "render", label: "Run JavaScript", kind: "select", usual: "",
      choices: { "": "Automatic",
        never: "Never", auto: "When a page looks empty", always: "Always (slower)" },
      hint: "Automatic: when a page looks empty, unless the crawler has a login." },
    { key: "compare", label: "A page has changed when", kind: "select", usual: "content",
      choices: { content: "Its content differs", bytes: "Any byte differs" } },
    { key: "keep_selectors", label: "Always part of the text", kind: "lines", placeholder: "e.g. .opening-hours",
      hint: "One CSS selector on each line." },
    { key: "drop_selectors", label: "Never part of the text", kind: "lines", placeholder: "e.g. #newsletter",
      hint: "One CSS selector on each line. A change in these is not reported." },
    { key: "max_loss", label: "Ask me before losing more than, in %", kind: "number", placeholder: 10,
      hint: "Of a type's records, or of a field's values, in one run. 100: never ask." },
    { key: "max_bytes", label: "Largest file, in MB", kind: "number", unit: 1e6, max: 100,
      placeholder: "10 for pages, 50 for others" },
    { key: "images", label: "Store images too", kind: "switch", usual: false },
  ],
  "Search": [
    { key: "synonyms", label: "Synonyms", kind: "lines", placeholder: "e.g. tv, television",
      hint: "On each line, words or phrases that mean the same, with commas between." },
    { key: "pins", label: "Pinned pages", kind: "lines", placeholder: "e.g. refund = https://example.com/returns",
      hint: "One on each line. That page comes first in a search for those words." },
  ],
  "Speed and timing": [
    { key: "rate", label: "Requests a second", kind: "number", placeholder: Math.min(5, caps.rate),
      hint: `For each site. Your brand is held to ${caps.rate}.` },
    { key: "connections", label: "Requests at once", kind: "number", min: 1,
      placeholder: Math.min(2, caps.connections), hint: `For each site. Your brand is held to ${caps.connections}.` },
    { key: "timeout", label: "Time limit for a page, in seconds", kind: "number", placeholder: 30 },
    { key: "retries", label: "Retries after a failure", kind: "number", placeholder: "Automatic" },
    { key: "fast_crawl", label: "Fast passes", kind: "text", placeholder: "Off",
      hint: "Revisit pages that change often, at most once in a time such as 10 minutes.",
      suggestions: ["10 minutes", "1 hour", "6 hours"] },
    { key: "process", label: "Read pages during a command-line crawl", kind: "switch", usual: true,
      hint: "Otherwise a worker reads them. Runs that start here or on schedule are not affected." },
    { key: "verify_tls", label: "Check security certificates", kind: "switch", usual: true },
    { key: "legacy_tls", label: "Accept obsolete encryption", kind: "switch", usual: false,
      hint: "For old servers that browsers no longer open. The connection is less safe." },
  ],
});

const UNLISTED = { urls: "the start URLs", schedule: "the schedule", timezone: "the time zone", auth: "the login", connector: "the connectors" };

/** A crawler's key as a part of a sentence. */
export function nameOfKey(key) {
  const option = [...COMMON, pageLimit({}), ...Object.values(folded({})).flat()].find((each) => each.key === key);
  return option ? `“${option.label}”` : UNLISTED[key] ?? `the ${key.replaceAll("_", " ")}`;
}
