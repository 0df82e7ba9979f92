// Makes or changes one connector: the stored page on one side, and its fields and preview on the other.

import { actionButton, toast } from "../../actions.js";
import { call, crawlerPath, get } from "../../api.js";
import { h } from "../../dom.js";
import { counted, pathOf, sentence } from "../../format.js";
import { card } from "../../parts.js";
import { crawlerHref, go } from "../../routes.js";
import { saveCrawler } from "../../saving.js";
import { forgetEdits, guardUnsaved } from "../../unsaved.js";
import { redraw, whenTypingEnds } from "./controls.js";
import { Draft } from "./draft.js";
import { fieldList } from "./field-list.js";
import { storedPages } from "./page-chooser.js";
import { picker } from "./picker.js";
import { previewOf, sparseNotice } from "./preview.js";
import { itemCount, recordRules, sourceControls } from "./source.js";
import { storedPage } from "./stored-page.js";

const MOST_SISTERS = 1000;
const WAIT_MS = 500;
const MOST_WAITS = 24;

/** "store" for /stores/*. */
function typeFor(glob) {
  const word = glob.split(/[*?]|\/page\b/)[0].replace(/\.\w+$/, "").match(/\p{L}{3,40}/gu)?.at(-1) ?? "record";
  return word.toLowerCase().replace(/ies$/, "y").replace(/(?<=ch|sh|ss)es$|(?<![su])s$/, "");
}

/** Words the server's refusal of a draft, and finds the field that it is about. */
function refusalOf(draft, { field: key, message, status }) {
  const [, name, step, option] = /^connector\.fields\.([^.]+)(?:\.transforms\.(\d+))?(?:\.(\w+))?/.exec(key) ?? [];
  const cause = message.replace(`${key}: `, "");
  const filter = /^connector\.where\.(\d+)/.exec(key)?.[1];
  const place = name ? [`field ${name}`, step && `step ${Number(step) + 1}`, option]
    : [filter ? `filter ${Number(filter) + 1}` : key?.replace(/^connector\.?/, "").replace(/^type$/, "kind of record")];
  const where = place.filter(Boolean).join(", ");
  return { field: draft.named(name), mayPass: ![undefined, 422].includes(status), text: sentence(where ? `${where}: ${cause}` : cause) };
}

/** Waits a moment for the stored pages to be read again, so that the Records tab has something to show. */
async function recordsAreMade(name) {
  for (let tries = 0; tries < MOST_WAITS; tries++) {
    await new Promise((resolve) => setTimeout(resolve, WAIT_MS));
    const status = await get(crawlerPath(name, "search-status")).catch(() => null);
    if (status?.pages_to_process === 0 && !status.applying_changes) return true;
  }
  return false;
}

/** `index` is the saved connector's place, or null for a new one. */
export async function connectorEditor({ crawler, name, query, signal }, index) {
  const saved = crawler.connector?.[index];
  // The first page that matches is often the index of the others.
  const sampleOf = async (pages) => (await storedPages(name, { pages, limit: 2 })).items.at(-1)?.url;
  const url = query.url ?? await sampleOf(saved.pages) ?? await sampleOf([]);
  const groups = url ? (await get(crawlerPath(name, "editor/groups"), { url })).items : [];
  const ownGroup = groups.find(({ pages }) => !/^\/\*(\/|\.html)?$/.test(pages[0]));
  const pages = query.pages?.split(" ") ?? ownGroup?.pages ?? [pathOf(url ?? "")];
  const draft = new Draft(saved ?? { type: typeFor(pages[0]), pages, fields: {} });
  const unedited = JSON.stringify(draft.connector());
  const isEdited = () => JSON.stringify(draft.connector()) !== unedited;

  const [source, preview, warning, outlook] = [h("div.thirds"), h("div.stack"), h("div.contents"), h("p.muted", { role: "status" })];
  const editor = { name, draft, url, sisters: [], active: null, items: null, result: null, refusal: null };
  const schedule = whenTypingEnds(refresh);
  let [edits, listed, toMend] = [0, null, draft.named(query.field)];

  Object.assign(editor, {
    changed() {
      edits++;
      preview.setAttribute("aria-busy", "true");
      fields.update();
      schedule();
    },
    drawSource: () => redraw(source, sourceControls(editor, url ? [...groups, { pages: [pathOf(url)] }] : [])),
    draw() {
      editor.drawSource();
      fields.draw();
      rules.draw();
    },
    open(field) {
      editor.active = field;
      fields.draw();
      editor.frame.mark();
    },
    async showPage(wanted) {
      editor.url = wanted;
      editor.picker.onleave();
      editor.changed();
      await editor.frame.show(wanted);
    },
    async correctOn(wanted, field) {
      if (wanted !== editor.url) await editor.showPage(wanted);
      editor.open(field);
      editor.picker.askForCorrection(field);
    },
  });
  editor.picker = picker(editor);
  editor.frame = storedPage(editor, signal);
  const [fields, rules] = [fieldList(editor), recordRules(editor)];

  async function listSisters() {
    if (listed === String(draft.keys.pages)) return;
    const { items, next } = await storedPages(name, { pages: draft.keys.pages, limit: MOST_SISTERS });
    Object.assign(editor, { sisters: items.map((page) => page.url), hasMoreSisters: Boolean(next) });
    listed = String(draft.keys.pages);
    editor.frame.drawBar();
  }

  async function markPage() {
    const rules = draft.fields.filter(({ rule }) => rule.select).map(({ name, rule: { select, all } }) => [name, { select, all }]);
    const asked = { url: editor.url, each: draft.keys.each, fields: Object.fromEntries(rules) };
    const found = await call("POST", crawlerPath(name, "editor/marks"), asked).catch((error) => {
      if (asked.url === editor.url && !error.field && [404, 422].includes(error.status)) editor.frame.fail(error);
      return { items: [], fields: {} }; // The preview says what is wrong with a selector.
    });
    if (asked.url !== editor.url) return;
    editor.frame.mark({ items: found.items, fields: Object.entries(found.fields) });
    editor.itemCount = found.item_count;
    source.querySelector("#item-count").textContent = itemCount(editor);
  }

  async function tryDraft() {
    if (draft.fault()) throw new Error(draft.fault());
    return call("POST", crawlerPath(name, "preview"), { connector: draft.connector(), replaces: index, url: editor.url });
  }

  async function refresh() {
    if (signal.aborted) return;
    const mine = edits;
    const outcome = await (async () => {
      if (editor.url) await Promise.all([listSisters(), markPage()]);
      return { result: await tryDraft(), refusal: null };
    })().catch((error) => ({ result: null, refusal: refusalOf(draft, error) }));
    if (mine !== edits) return;
    const { result } = Object.assign(editor, outcome);
    fields.update();
    if (!rules.element.contains(document.activeElement)) rules.draw();
    redraw(preview, previewOf(editor));
    redraw(warning, sparseNotice(editor));
    preview.removeAttribute("aria-busy");
    outlook.textContent = !result ? "" : `${counted(result.records_found, "record")} in the preview, ${counted(result.problems.length, "problem")}`;
    if (result && toMend) mend(toMend, result.difference.examples);
  }

  /** Goes to a page on which the field has lost its value, and asks for it there. */
  function mend(field, examples) {
    toMend = null;
    const lost = examples.find(({ outcome, fields }) => outcome === "changed" && fields[field.name]?.after === null);
    editor.correctOn(lost?.url ?? editor.url, field);
  }

  async function save() {
    await editor.picker.done();
    if (!saved || isEdited()) {
      await tryDraft().catch((error) => Promise.reject(new Error(refusalOf(draft, error).text)));
      // Editing takes a while, so what others have saved meanwhile is kept, unless it is this connector.
      const latest = await get(crawlerPath(name));
      const base = JSON.stringify(latest.connector?.[index]) === JSON.stringify(saved) ? latest : crawler;
      const connector = (base.connector ?? []).toSpliced(index ?? Infinity, 1, draft.connector());
      if (!(await saveCrawler(base, { connector }))) return;
      forgetEdits();
      outlook.textContent = "Saved. Making the records…";
      toast(await recordsAreMade(name) ? "Saved. Here are the records." : "Saved. The records are still being made, so look again in a while.");
    }
    if (!signal.aborted) go(crawlerHref(name, "entities", { type: draft.keys.type }));
  }

  guardUnsaved(signal, isEdited);
  if (!saved && ownGroup?.is_list) editor.picker.askForList();
  editor.draw();
  if (url) editor.showPage(url);
  else {
    editor.frame.fail({ status: 404, message: "No page is stored yet, so there is nothing to click on." });
    editor.changed();
  }
  return h("div.stack.connector-editor",
    h("section.card", { "aria-label": "Records and pages" }, source),
    h("div.editor-sides", editor.frame.element,
      h("div.editor-side", card("Fields", fields.element), card("Preview", preview), card("Filters and identity", rules.element),
        h("div.save-bar", warning, h("div.row", outlook, h("div.buttons",
          h("a.button", { href: crawlerHref(name, "connectors") }, "Cancel"),
          actionButton("Save connector", save, { class: "primary" })))))));
}
