// Creates, edits and deletes a crawler.

import { actionButton, confirmed, toast } from "../actions.js";
import { ApiError, call, crawlerPath } from "../api.js";
import { h } from "../dom.js";
import { sentence } from "../format.js";
import { card, heading } from "../parts.js";
import { crawlerHref, go, href } from "../routes.js";
import { saveCrawler } from "../saving.js";
import { forgetEdits } from "../unsaved.js";
import { field, form } from "./fields.js";
import { COMMON, NAME, folded, pageLimit } from "./options.js";
import { scheduleFields } from "./schedule.js";
import { scopePreview } from "./scope-preview.js";
import { urlList } from "./url-list.js";

const NEEDS_LOGIN = {
  key: "needs_login", kind: "switch", label: "This site needs a login", hint: "You enter it next, before anything is run.",
};

/** `save(keys)` gets the crawler's keys that were edited. */
function crawlerForm({ crawler = {}, me, signal }, { save, more, ...actions }) {
  const [list, schedule] = [urlList(crawler.urls), scheduleFields(crawler)];
  const preview = scopePreview(() => made.read(), list.read, signal);
  const isOfSchedule = (key) => schedule.options.some((option) => option.key === key);
  const made = form({
    ...actions, label: "Crawler", signal, values: { ...crawler, ...schedule.values }, oninput,
    content: (add) => [
      add([...(crawler.name ? [] : [NAME]), list.option, ...COMMON]),
      preview.inside,
      more,
      h("div", h("div.pairs.schedule", add(schedule.options)), schedule.note),
      h("div.pairs", add([pageLimit(me.caps)])),
      h("details", h("summary", "More options"), Object.entries(folded(me.caps)).map(([title, options]) =>
        h("fieldset", h("legend.group", title), h("div.pairs", add(options))))),
    ],
    async save(values) {
      const edited = Object.entries(made.changes()).filter(([key]) => !isOfSchedule(key));
      return save({ ...Object.fromEntries(edited), ...schedule.keysOf(values), urls: await list.urls() });
    },
  });

  function oninput(values) {
    for (const { input } of made.fields.filter(({ widens }) => widens)) input.disabled = values.strategy !== "all";
    schedule.update(values, !made.element.querySelector(".schedule :invalid"));
    preview.update();
  }

  oninput(made.read());
  return [made.element, preview.beside];
}

function create({ name, ...keys }) {
  return call("PUT", crawlerPath(name), keys, { "If-None-Match": "*" }).catch((error) => {
    if (error.status !== 412) throw error;
    throw new ApiError(412, "You already have a crawler with this name.", { field: "name" });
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
  return [
    h("a.back", { href: href("") }, "Crawlers"),
    heading("New crawler", "A name and a URL are enough. You can change the rest later."),
    h("div.columns", crawlerForm(context, { buttons, more: needsLogin.element, save: create, onsaved })),
  ];
}

async function remove(name) {
  const agreed = await confirmed({
    question: `Delete ${name}?`,
    consequence: "Its pages, records and history are deleted too. This cannot be undone.",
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
  const [element, preview] = crawlerForm(context, {
    buttons: [h("button.button.primary", "Save changes")],
    save: (keys) => saveCrawler(crawler, keys),
    onsaved(saved) {
      toast(saved === crawler ? "Nothing was changed." : "Saved. The next run uses these settings.");
      go(crawlerHref(name));
    },
  });
  return h("div.columns", element, h("div.stack", preview, deletion(name)));
}
