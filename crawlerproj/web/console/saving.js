// Saves a crawler without overwriting what someone else has saved, or cancelling a run unasked.

import { confirmed } from "./actions.js";
import { ApiError, call, crawlerPath, get } from "./api.js";
import { hasEnded } from "./words.js";

const isSame = (one, other) => JSON.stringify(one ?? null) === JSON.stringify(other ?? null);

async function mayTakeOver({ name }) {
  const { latest } = await get(crawlerPath(name));
  return confirmed({
    question: latest && !hasEnded(latest) ? "Save, and cancel the current run?" : "Save this crawler as your own?",
    consequence: "The operator set this crawler up. Once it is saved here, your brand's limits apply to it.",
    yes: "Save",
    no: "Do not save",
  });
}

/** Returns the saved crawler, `crawler` itself if nothing differs, or null if the user backs out. */
export async function saveCrawler(crawler, changes) {
  if (Object.keys(changes).every((key) => isSame(changes[key], crawler[key]))) return crawler;
  if (!crawler.api_made && !(await mayTakeOver(crawler))) return null;
  const headers = { "If-Match": `"${crawler.revision}"` };
  return call("PUT", crawlerPath(crawler.name), { ...crawler, ...changes }, headers).catch((error) => {
    if (error.status !== 412) throw error;
    throw new ApiError(412, "This crawler was changed or deleted after you opened this page, so nothing was saved.");
  });
}
