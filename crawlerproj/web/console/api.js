// Calls to the HTTP API.

import { currentRoute, queryString } from "./routes.js";
import { token } from "./session.js";

const PATIENCE_MS = 120_000;
const UNREACHABLE = "The server cannot be reached. Check your connection.";
const FAILURES = {
  408: "Your connection was too slow to send this. Try again.",
  413: "That is too much to send at once. Split it into smaller parts.",
  500: "The service failed. Try again, and tell your operator if it keeps failing.",
  503: "The service cannot reach its storage just now. Try again in a moment.",
};

export class ApiError extends Error {
  /** `status` is 0 if no answer came. */
  constructor(status, message, { field = null, retryAfter = 0 } = {}) {
    super(message);
    Object.assign(this, { status, field, retryAfter });
  }
}

export const crawlerPath = (name, rest) =>
  `/v1/crawlers/${encodeURIComponent(name)}${rest ? `/${rest}` : ""}`;

export const get = (path, query = {}) => call("GET", path + queryString(query));

export async function call(method, path, body, more = {}) {
  const headers = { Authorization: `Bearer ${token()}`, ...more };
  const { brand } = currentRoute().query;
  if (brand) headers["X-Brand"] ??= encodeURIComponent(brand);
  if (body) headers["Content-Type"] = "application/json";
  let response, text;
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) });
    text = await response.text();
  } catch {
    throw new ApiError(0, UNREACHABLE);
  }
  if (response.ok) return text ? JSON.parse(text) : null;
  if (response.status === 401) dispatchEvent(new Event("token-refused"));
  throw errorOf(response, text);
}

function errorOf({ status, headers }, text) {
  if (status === 429) {
    const retryAfter = Number(headers.get("Retry-After")) || 60;
    const message = `Your brand has used up its requests for this minute. Wait ${retryAfter} s.`;
    return new ApiError(status, message, { retryAfter });
  }
  try {
    const { message, field } = JSON.parse(text).error;
    return new ApiError(status, FAILURES[status] ?? message, { field });
  } catch {
    return new ApiError(status, `The server answered with error ${status}.`); // A proxy's page.
  }
}

/** An address that needs no header for a minute, as a frame or a download does. */
export async function signedLink(name, what, query) {
  const path = crawlerPath(name, what) + queryString(query);
  return (await call("POST", crawlerPath(name, "links"), { path })).url;
}
