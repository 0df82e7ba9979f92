// Creates, edits and deletes a crawler.

import { actionButton, confirmed, toast } from "../actions.js";
import { call, crawlerPath } from "../api.js";
import { h } from "../dom.js";
import { sentence } from "../format.js";
import { card, heading } from "../parts.js";
import { crawlerHref, go, href } from "../routes.js";
import { saveCrawler } from "../saving.js";
import { forgetEdits } from "../unsaved.js";
import { field, form } from "./fields.js";
import { COMMON, NAME, commonLimits, folded } from "./options.js";
import { scopePreview } from "./scope-preview.js";

const VALID_NAME = /^[a-z0-9][a-z0-9._-]{0,63}$/;
const NEEDS_LOGIN = {
  key: "needs_login", kind: "switch", label: "This site needs a login", hint: "You enter it next, before anything is run.",
};

function crawlerForm({ crawler = {}, me, signal }, { more, ...actions }) {
  const preview = scopePreview(() => made.read());
  const made = form({
    ...actions, label: "Crawler", signal, values: crawler, oninput,
    content: (add) => [
      add(crawler.name ? COMMON : [NAME, ...COMMON]),
      more,
      h("div.pairs", add(commonLimits(me.caps))),
      h("details", h("summary", "More options"), Object.entries(folded(me.caps)).map(([title, options]) =>
        h("fieldset", h("legend.group", title), h("div.pairs", add(options))))),
    ],
  });

  function oninput({ strategy }) {
    for (const { input } of made.fields.filter(({ widens }) => widens)) input.disabled = strategy !== "all";
    preview.update();
  }

  oninput(made.read());
  return { ...made, preview: preview.element };
}

async function create({ name = "", ...values }) {
  const badName = (message) => Object.assign(new Error(message), { field: "name" });
  if (!VALID_NAME.test(name)) throw badName("Use up to 64 of these, and start with a letter or digit.");
  return call("PUT", crawlerPath(name), values, { "If-None-Match": "*" }).catch((error) => {
    throw error.status === 412 ? badName("You already have a crawler with this name.") : error;
  });
}

export async function openSaved({ name }, button) {
  if (button.value === "run") {
    await call("POST", crawlerPath(name, "executions"))
      .catch((error) => toast(`Saved, but not started. ${sentence(error.message)}`, "bad"));
  }
  go(crawlerHref(name));
}

export async function newCrawlerView(context) {
  const buttons = [h("button.button.primary", { value: "run" }, "Create and run"), h("button.button", "Create only")];
  const onsaved = (saved, button) =>
    (needsLogin.read() ? go(crawlerHref(saved.name, "settings/login")) : openSaved(saved, button));
  const needsLogin = field(NEEDS_LOGIN);
  needsLogin.input.onchange = () => {
    buttons[0].textContent = needsLogin.read() ? "Create and add the login" : "Create and run";
    buttons[1].hidden = needsLogin.read();
  };
  const { element, preview } = crawlerForm(context, { buttons, more: needsLogin.element, save: create, onsaved });
  return [
    h("a.back", { href: href("") }, "Crawlers"),
    heading("New crawler", "A name and a URL are enough. You can change the rest later."),
    h("div.columns", element, preview),
  ];
}

async function remove(name) {
  const agreed = await confirmed({
    question: `Delete ${name}?`,
    consequence: "Its pages, entities and history are deleted too. This cannot be undone.",
    yes: "Delete crawler",
    no: "Keep it",
  });
  if (!agreed) return;
  await call("DELETE", crawlerPath(name));
  toast(`${name} is deleted.`);
  forgetEdits();
  go(href(""));
}

function deletion(name) {
  return card("Delete this crawler", h("p.muted", "Everything that it has stored goes with it."),
    h("div.buttons", actionButton("Delete…", () => remove(name), { class: "risky" })));
}

function spiderSettings({ spider }) {
  return card("Set by its spider",
    h("p", "This crawler runs the code of the Scrapy spider ", h("code", spider), ", which this server does not have."),
    h("p.muted", "To change it, edit the spider, its settings or its ", h("code", "-a"), " arguments, and run ",
      h("code", "scrapy crawl"), " or ", h("code", "scrapy runspider"), " again."));
}

export async function crawlSection(context) {
  const { crawler, name } = context;
  if (crawler.spider) return h("div.columns", spiderSettings(crawler), deletion(name));
  const { element, preview, changes } = crawlerForm(context, {
    buttons: [h("button.button.primary", "Save changes")],
    save: () => saveCrawler(crawler, changes()),
    onsaved(saved) {
      toast(saved === crawler ? "Nothing was changed." : "Saved. The next run uses these settings.");
      go(crawlerHref(name));
    },
  });
  return h("div.columns", element, h("div.stack", preview, deletion(name)));
}
