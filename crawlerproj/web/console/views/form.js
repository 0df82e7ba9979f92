// Creates, edits and deletes a crawler.

import { actionButton, confirmed, toast, whileBusy } from "../actions.js";
import { call, crawlerPath } from "../api.js";
import { h, replace } from "../dom.js";
import { sentence } from "../format.js";
import { card, heading, notice } from "../parts.js";
import { crawlerHref, go, href } from "../routes.js";
import { field } from "./fields.js";
import { COMMON, NAME, commonLimits, folded } from "./options.js";
import { scopePreview } from "./scope-preview.js";

const UNSHOWN = { auth: "login", connector: "connectors", webhook: "webhook" };
const VALID_NAME = /^[a-z0-9][a-z0-9._-]{0,63}$/;

/** `save(values, button)` may throw an error with the `field` that is at fault. */
function crawlerForm(saved, caps, buttons, save) {
  const fields = [];
  const add = (options) => options.map((option) => {
    fields.push(field(option, saved[option.key]));
    return fields.at(-1).element;
  });
  const problem = h("div", { role: "alert" });
  const preview = scopePreview(read);

  function read() {
    const values = Object.fromEntries(fields.map(({ key, read }) => [key, read()]));
    for (const { key, input } of fields.filter(({ widens }) => widens)) {
      input.disabled = values.strategy !== "all";
      values[key] &&= !input.disabled;
    }
    return values;
  }

  async function submit(button) {
    replace(problem);
    for (const { showError } of fields) showError("");
    try {
      await save(read(), button);
    } catch (error) {
      const key = error.field?.match(/\w+/)?.[0]; // As in "urls.2".
      const named = fields.find((candidate) => candidate.key === key);
      if (named) named.showError(sentence(error.message.replace(`${error.field}: `, "")));
      else replace(problem, notice("failed", "Not saved.", sentence(error.message)));
    }
  }

  const onsubmit = (event) => {
    event.preventDefault();
    whileBusy(buttons[0], () => submit(event.submitter));
  };
  const oninput = () => {
    read();
    preview.update();
  };
  const form = h("form.card.crawler-form", { onsubmit, oninput, "aria-label": "Crawler" },
    add(saved.name ? COMMON : [NAME, ...COMMON]),
    h("div.pairs", add(commonLimits(caps))),
    h("details", h("summary", "More options"), Object.entries(folded(caps)).map(([title, options]) =>
      h("fieldset", h("legend.group", title), h("div.pairs", add(options))))),
    problem,
    h("div.buttons", buttons));
  read();
  return [form, preview.element];
}

async function create({ name = "", ...values }, button) {
  const badName = (message) => Object.assign(new Error(message), { field: "name" });
  if (!VALID_NAME.test(name)) throw badName("Use up to 64 of these, and start with a letter or digit.");
  await call("PUT", crawlerPath(name), values, { "If-None-Match": "*" }).catch((error) => {
    throw error.status === 412 ? badName("You already have a crawler with this name.") : error;
  });
  if (button.value === "run") {
    await call("POST", crawlerPath(name, "executions"))
      .catch((error) => toast(`Saved, but not started. ${sentence(error.message)}`, "bad"));
  }
  go(crawlerHref(name));
}

export async function newCrawlerView({ me }) {
  const buttons = [h("button.button.primary", { value: "run" }, "Create and run"), h("button.button", "Create only")];
  return [
    h("a.back", { href: href("") }, "Crawlers"),
    heading("New crawler", "A name and a URL are enough. You can change the rest later."),
    h("div.columns", crawlerForm({}, me.caps, buttons, create)),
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

export async function settingsTab({ crawler, name, me }) {
  if (crawler.spider) return h("div.columns", spiderSettings(crawler), deletion(name));
  const save = async (values) => {
    await call("PUT", crawlerPath(name), { ...crawler, ...values }); // Keys without a field stay.
    toast("Saved. The next execution uses these settings.");
    go(crawlerHref(name));
  };
  const [form, preview] = crawlerForm(crawler, me.caps, [h("button.button.primary", "Save changes")], save);
  const kept = Object.keys(UNSHOWN).filter((key) => Object.keys(crawler[key] ?? {}).length);
  const keptNames = new Intl.ListFormat("en").format(kept.map((key) => UNSHOWN[key]));
  return h("div.columns", form, h("div.stack", preview,
    kept.length > 0 && notice("skipped", "Not shown here:", `its ${keptNames}, which saving keeps.`),
    deletion(name)));
}
