// A crawler's Settings tab, with a chip for each section.

import { ApiError } from "../api.js";
import { h } from "../dom.js";
import { chips } from "../parts.js";
import { crawlerHref } from "../routes.js";
import { alertsSection } from "./alerts.js";
import { crawlSection } from "./form.js";
import { loginSection } from "./login.js";
import { webhookSection } from "./webhook.js";

const SECTIONS = new Map([
  ["", { label: "Crawl", view: crawlSection }],
  ["login", { label: "Login", view: loginSection }],
  ["webhook", { label: "Webhook", view: webhookSection }],
  ["alerts", { label: "Alerts", view: alertsSection }],
]);

export async function settingsTab(context) {
  const [, name, , chosen = ""] = context.parts;
  const section = SECTIONS.get(chosen);
  if (!section) throw new ApiError(404, "The console has no such page.");
  const choices = [...SECTIONS].map(([key, { label }]) =>
    ({ text: label, href: crawlerHref(name, key ? `settings/${key}` : "settings"), current: key === chosen }));
  return h("div.stack", chips("Settings", choices), await section.view(context));
}
