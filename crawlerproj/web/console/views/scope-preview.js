// Says what the crawler would cover, and whether that includes a URL, while the form is being filled.

import { call } from "../api.js";
import { h, patch } from "../dom.js";
import { bareUrl, counted } from "../format.js";
import { notice } from "../parts.js";
import { explained, plainDetail } from "../words.js";
import { problemIn } from "./fields.js";

const TYPING_MS = 350;
const KEYS = ["strategy", "subdomains", "any_site", "include", "exclude", "drop_params", "always_fetch", "max_depth", "render"];
const NARROW = matchMedia("(max-width: 899px)");

function coverage({ urls, strategy, subdomains, any_site, include, exclude, max_depth }, roots) {
  const some = (names, count = names.length) => [
    names.slice(0, 3).map((name, index) => [index > 0 && ", ", h("code", bareUrl(name))]),
    count > 3 && ` and ${count - 3} more`];
  const start = strategy === "specific" ? ["Only ", some(urls)]
    : [strategy === "all" ? "Every page on " : "Every page under ", some(roots), subdomains && ", with subdomains",
      any_site && ", and on the sites that links lead to"];
  return h("p", start, ".",
    include.length > 0 && [" Of those, only ", some(include), "."],
    exclude.length > 0 && [" Without ", some(exclude), "."],
    max_depth !== undefined && strategy !== "specific" && ` At most ${counted(max_depth, "click")} from a start URL.`);
}

async function answer(values, readUrls, typed) {
  const { urls } = await readUrls();
  if (!urls.length) return [h("p.muted", "Enter a start URL, and this box says what would be crawled.")];
  const crawler = { ...Object.fromEntries(KEYS.map((key) => [key, values[key]])), urls };
  const url = /^\/(?!\/)/.test(typed) ? new URL(typed, urls[0]).href : typed || urls[0];
  const { in_scope, reason, detail, roots } = await call("POST", "/v1/scope", { crawler, url });
  const verdict = in_scope
    ? notice("new", "In scope.", "It is crawled if a link or a sitemap leads to it, and the site allows it.")
    : notice("paused", `${explained(reason).label}.`, `${plainDetail(detail)}.`);
  return [coverage(crawler, roots), typed && verdict];
}

/** The box stands in `beside` on a wide screen, and otherwise in `inside`, next to the fields that it is about. */
export function scopePreview(readForm, readUrls, signal) {
  const [covered, verdict] = [h("div"), h("div", { role: "status" })];
  const input = h("input", {
    id: "trial", type: "text", inputmode: "url", autocomplete: "off", autocapitalize: "off", spellcheck: "false",
    placeholder: "e.g. /help/returns", oninput: update, onkeydown: (event) => event.key !== "Enter",
  });
  let timer;

  function update() {
    clearTimeout(timer);
    const mine = (timer = setTimeout(async () => {
      if (signal.aborted) return;
      const [summary, shown] = await answer(readForm(), readUrls, input.value.trim()).catch((error) => {
        const unknown = notice("skipped", "Cannot tell yet.", problemIn(error));
        return error.field === "url" ? [[...covered.cloneNode(true).childNodes], unknown] : [unknown];
      });
      if (mine !== timer) return;
      patch(covered, summary);
      patch(verdict, shown || null);
    }, TYPING_MS));
  }

  const element = h("section.card.preview", h("h2", "What would be crawled"), covered,
    h("div.field", h("label", { for: "trial" }, "Try a URL"), input,
      h("p.hint", "A whole URL or a path. The site is not contacted.")),
    verdict);
  const [beside, inside] = [h("div.contents"), h("div.contents")];
  const place = () => (NARROW.matches ? inside : beside).append(element);
  NARROW.addEventListener("change", place, { signal });
  place();
  return { beside, inside, update };
}
