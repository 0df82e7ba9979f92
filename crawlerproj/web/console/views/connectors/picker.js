// Turns clicks on the stored page into fields, corrections and lists, and says what a click will do.

import { toast } from "../../actions.js";
import { call, crawlerPath } from "../../api.js";
import { h } from "../../dom.js";
import { sentence } from "../../format.js";
import { redraw, smallButton } from "./controls.js";

const MOST_CLICKS = 10;
const typeOf = ({ select, all, ...keys }) => JSON.stringify(keys);

/** The first click says what is meant, so it is kept when there are too many. */
const withClick = ([first, ...rest], click) => [first, ...rest.slice(2 - MOST_CLICKS), click].filter(Boolean);

export function picker(editor) {
  const { draft } = editor;
  const prompt = h("div.prompt", { role: "status" });
  let request = null;
  let pending = 0;
  let queue = Promise.resolve();

  const ask = (what, body) => call("POST", crawlerPath(editor.name, `editor/${what}`), { pages: draft.keys.pages, ...body });

  function draw() {
    prompt.dataset.tone = request ? "paused" : "running";
    const usual = draft.keys.each ? "Click a value in one item to add a field." : "Click a value to add a field.";
    redraw(prompt, h("p", pending ? "Trying it on other pages…" : request?.text ?? usual),
      request?.onnone && smallButton("pick-none", "It has none", () => answer(request.onnone)),
      request && smallButton("pick-cancel", "Cancel", cancel));
  }

  function setRequest(wanted) {
    request = wanted;
    draw();
    if (wanted) editor.frame.focus();
  }

  function cancel() {
    setRequest(null);
    editor.drawSource();
  }

  /** Picks are made one after another, so that quick clicks add their fields in order. */
  function run(work) {
    pending++;
    draw();
    queue = queue.then(work).catch((error) => toast(sentence(error.message), "bad")).then(() => {
      pending--;
      draw();
      editor.draw();
      editor.changed();
    });
  }

  /** A click that was made while an earlier one answered the request does `otherwise`. */
  function answer(work, otherwise = () => {}) {
    const asked = request;
    run(async () => {
      if (asked.isAnswered) return otherwise();
      await work();
      asked.isAnswered = true;
      if (request === asked) request = null;
    });
  }

  async function infer(rule, { clicks, level, take, extends: kept }) {
    const found = await ask("field", { clicks, level, take, extends: kept, each: draft.keys.each, all: rule.all });
    return { ...found, clicks, extends: kept };
  }

  /** The suggested name and type follow a new pick, until someone has changed them. */
  async function apply(field, wanted, { suggests = true } = {}) {
    const before = field.pick;
    const pick = await infer(field.rule, wanted);
    if (suggests && before && typeOf(before.rule) === typeOf(field.rule)) {
      field.rule = { ...structuredClone(pick.rule), ...(field.rule.all && { all: true }) };
      if (field.name === draft.freeName(before.name, field)) field.name = draft.freeName(pick.name, field);
    }
    field.rule.select = pick.rule.select;
    field.pick = pick;
  }

  async function addField(click) {
    const pick = await infer({}, { clicks: [click] });
    const broken = draft.named(pick.name);
    if (broken?.rule.select && !broken.pick && editor.result?.filled[pick.name]?.pages === 0) {
      editor.active = broken;
      await apply(broken, { clicks: [click], extends: broken.rule.select });
      return toast(`The field ${broken.name} found nothing, so it now takes this value.`);
    }
    const same = draft.fields.find(({ rule }) => rule.select === pick.rule.select);
    editor.active = same ?? Object.assign(draft.add(pick.name, structuredClone(pick.rule)), { pick });
    if (same) toast(`That is already the field ${same.name}.`);
  }

  function askForCorrection(field) {
    const { pick, rule } = field;
    const correct = (click) => {
      const earlier = pick?.clicks.filter(({ url }) => url !== click.url || draft.keys.each || rule.all) ?? [];
      const take = /(?:::attr\(|@)([\w-]+)\)?$/.exec(rule.select)?.[1];
      const wanted = earlier[0]?.node ? { ...pick, clicks: withClick(earlier, click) } : { clicks: [click], take, extends: rule.select };
      return apply(field, wanted, { suggests: false });
    };
    const mayLack = pick && pick.clicks[0].url !== editor.url && !draft.keys.each;
    setRequest({
      text: `Click the right ${field.name} on this page.`,
      onpick: correct,
      onnone: mayLack && (() => correct({ url: editor.url, node: null })),
    });
  }

  /** Fields are selected within an item, so they are found anew when the items change. */
  async function setItems(items) {
    editor.items = items;
    draft.keys.each = items?.each;
    for (const field of draft.fields.filter(({ pick }) => pick)) {
      await apply(field, { ...field.pick, extends: undefined }, { suggests: false }).catch(() =>
        toast(`The field ${field.name} no longer fits. Pick it again.`, "bad"));
    }
  }

  const pickItems = async (clicks, level) => setItems({ ...(await ask("items", { clicks, level })), clicks });

  draw();
  return {
    prompt,
    cancel,
    askForCorrection,
    done: () => queue,
    wantsList: () => Boolean(request?.isForList),
    onpick(click) {
      const add = () => addField(click);
      return request ? answer(request.onpick.bind(null, click), add) : run(add);
    },
    onleave: () => request && !request.isForList && setRequest(null),
    repick: (field, changes) => run(() => apply(field, { ...field.pick, ...changes }, { suggests: "take" in changes })),
    askAgain: (field) => setRequest({ text: `Click the ${field.name}.`, onpick: (click) => apply(field, { clicks: [click] }) }),
    resizeItems: (level) => run(() => pickItems(editor.items.clicks, level)),
    dropList() {
      setRequest(null);
      if (draft.keys.each) run(() => setItems(null));
    },
    askForList: () => setRequest({
      text: "Click the name of one item in the list.",
      isForList: true,
      async onpick(click) {
        await pickItems([click]);
        if (!draft.fields.length) await addField(click);
      },
    }),
    askForItem: () => setRequest({
      text: "Click the same kind of value in another item, such as one that was missed.",
      isForList: true,
      onpick: (click) => pickItems(withClick(editor.items.clicks, click), editor.items.level),
    }),
  };
}
