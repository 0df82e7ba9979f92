// Saves a crawler without overwriting what someone else has saved, or cancelling a run unasked.

import { confirmed } from "./actions.js";
import { ApiError, call, crawlerPath, get } from "./api.js";
import { askForSecret } from "./views/secret-prompt.js";
import { nameOfKey } from "./views/options.js";
import { hasEnded } from "./words.js";

const NOT_SETTINGS = ["revision", "latest", "next_run", "schedule_waits", "api_made", "url_count", "incidents"];
const WITH_SECRETS = ["auth", "webhook"];
const isSame = (one, other) => JSON.stringify(one ?? null) === JSON.stringify(other ?? null);
const listed = (keys) => new Intl.ListFormat("en").format(keys.map(nameOfKey));

const current = ({ name }) => get(crawlerPath(name)).catch((error) => {
  if (error.status !== 404) throw error;
  throw new ApiError(412, "This crawler was deleted after you opened this page, so nothing was saved.");
});

async function mayTakeOver(crawler, changes) {
  const { latest } = await current(crawler);
  const isRunning = latest && !hasEnded(latest);
  const kept = WITH_SECRETS.filter((key) => crawler[key] && !(key in changes));
  return confirmed({
    question: isRunning ? "Save, and cancel the current run?" : "Save the operator's crawler as your own?",
    consequence: [
      "The operator set this crawler up. Once it is saved here, your brand's limits apply to it, and it reaches",
      "a private network only if the operator allows that.",
      isRunning && "Its current run is cancelled, and cannot be resumed.",
      kept.length && `The operator's secrets for ${listed(kept)} do not carry over, so you are asked for them next.`,
    ].filter(Boolean).join(" "),
    yes: isRunning ? "Save and cancel the run" : "Save as my own",
    no: "Do not save",
  });
}

function mayMerge(opened, now, changes) {
  const theirs = Object.keys(now).filter((key) => !NOT_SETTINGS.includes(key) && !isSame(now[key], opened[key]));
  const both = theirs.filter((key) => key in changes);
  return confirmed({
    question: "This crawler was changed after you opened it",
    consequence: `What changed: ${listed(theirs) || "a password or another secret"}. ${both.length
      ? `Saving replaces ${listed(both)} with yours, and keeps the rest.`
      : "Saving keeps that, and adds your changes."}`,
    yes: "Save my changes",
    no: "Do not save",
  });
}

async function put(crawler, changes) {
  const headers = { "If-Match": `"${crawler.revision}"` };
  let keys = { ...crawler, ...changes };
  while (keys) {
    try {
      return await call("PUT", crawlerPath(crawler.name), keys, headers);
    } catch (error) {
      // The open form has no field for a secret of another section.
      const [table, key] = error.field?.split(".") ?? [];
      if (!key || !WITH_SECRETS.includes(table) || table in changes) throw error;
      keys = await askForSecret(keys, error);
    }
  }
  return null;
}

/** Returns the saved crawler, `crawler` itself if nothing differs, or null if the user backs out. */
export async function saveCrawler(crawler, given) {
  const changes = Object.fromEntries(Object.entries(given).filter(([key, value]) => !isSame(value, crawler[key])));
  if (!Object.keys(changes).length) return crawler;
  if (!crawler.api_made && !(await mayTakeOver(crawler, changes))) return null;
  try {
    return await put(crawler, changes);
  } catch (error) {
    if (error.status !== 412) throw error;
    const now = await current(crawler);
    return (await mayMerge(crawler, now, changes)) ? saveCrawler(now, changes) : null;
  }
}
