// Says whether a URL would be crawled, while the form is being filled.

import { call } from "../api.js";
import { h, patch } from "../dom.js";
import { sentence } from "../format.js";
import { notice } from "../parts.js";
import { explained, plainDetail } from "../words.js";

const TYPING_MS = 350;
const KEYS = ["urls", "strategy", "subdomains", "any_site", "include", "exclude", "drop_params", "max_depth"];

async function verdict(values, url) {
  if (!url) return null;
  if (!values.urls.length) return notice("skipped", "Enter a start URL first.");
  const crawler = Object.fromEntries(KEYS.map((key) => [key, values[key]]));
  try {
    const { in_scope, reason, detail } = await call("POST", "/v1/scope", { crawler, url });
    return in_scope
      ? notice("new", "In scope.", "It is crawled if a link or a sitemap leads to it, and the site allows it.")
      : notice("paused", `${explained(reason).label}.`, `${plainDetail(detail)}.`);
  } catch (error) {
    return notice("skipped", "Cannot tell yet.", sentence(error.message));
  }
}

export function scopePreview(readForm) {
  const answer = h("div", { role: "status" });
  const input = h("input", {
    id: "trial", type: "text", inputmode: "url", autocomplete: "off", spellcheck: "false",
    placeholder: "https://example.com/help/returns", oninput: update,
  });
  let timer;

  function update() {
    clearTimeout(timer);
    const mine = (timer = setTimeout(async () => {
      const shown = await verdict(readForm(), input.value.trim());
      if (mine === timer) patch(answer, shown);
    }, TYPING_MS));
  }

  const element = h("section.card.preview", h("h2", "Would this page be crawled?"),
    h("div.field", h("label", { for: "trial" }, "Try a URL"), input,
      h("p.hint", "It is checked against this form. The site is not contacted.")),
    answer);
  return { element, update };
}
