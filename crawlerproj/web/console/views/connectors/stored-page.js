// A stored page in a frame without an origin, and the way to its sister pages.

import { signedLink } from "../../api.js";
import { h, replace } from "../../dom.js";
import { bareUrl, number } from "../../format.js";
import { failure, later } from "../../parts.js";
import { redraw, smallButton } from "./controls.js";
import { pageChooser } from "./page-chooser.js";

const KEYS = "On the page, the arrow keys move from value to value, typing finds one, and Enter picks it.";

export function storedPage(editor, signal) {
  const bar = h("div.row.page-bar");
  const place = h("div.stored-page");
  let frame, shownUrl, marks;
  const sendMarks = () => marks && frame?.contentWindow?.postMessage(marks, "*");

  addEventListener("message", ({ source, data }) => {
    if (!frame || source !== frame.contentWindow) return;
    if (data.ready) sendMarks();
    if (data.cancelled) editor.picker.cancel();
    if (data.picked) editor.picker.onpick({ url: shownUrl, node: String(data.picked), version: String(data.version) });
  }, { signal });

  function choose() {
    const onchoose = (url) => {
      dialog.close();
      editor.showPage(url);
    };
    const dialog = h("dialog.page-dialog", { "aria-label": "Choose a page", onclose: () => dialog.remove() },
      h("div.row", h("h2", "Choose a page"), smallButton("chooser-close", "Close", () => dialog.close())),
      later(() => pageChooser(editor.name, onchoose, { pages: editor.sisters.length > 1 ? editor.draft.keys.pages : [] })));
    place.after(dialog);
    dialog.showModal();
  }

  function drawBar() {
    const { sisters, url } = editor;
    const at = sisters.indexOf(url);
    const step = (label, by) => smallButton(`page-${label}`, label,
      () => editor.showPage(sisters.at((Math.max(at, -by) + by) % sisters.length)), { "aria-label": `${label} page` });
    redraw(bar,
      h("p", h("span.name", bareUrl(url)), " ",
        h("span.muted", at >= 0 && `Page ${number(at + 1)} of ${number(sisters.length)}${editor.hasMoreSisters ? " or more" : ""}`)),
      h("div.buttons", sisters.length > 1 && [step("Previous", -1), step("Next", 1)], smallButton("page-choose", "Choose page", choose)));
  }

  async function show(url) {
    [frame, marks] = [];
    drawBar();
    try {
      const src = await signedLink(editor.name, "editor/page", { url });
      if (url !== editor.url) return;
      shownUrl = url;
      // A new frame, unlike a new address in the old one, adds nothing to the browser's history.
      replace(place, (frame = h("iframe", { title: `Stored page. ${KEYS}`, sandbox: "allow-scripts", src })));
    } catch (error) {
      fail(error);
    }
  }

  function fail(error) {
    frame = null;
    replace(place, failure(error, () => editor.showPage(editor.url)));
  }

  return {
    element: h("section.card.page-card", { "aria-label": "Stored page" }, bar, editor.picker.prompt, place,
      h("p.hint", `This is the stored copy without its design, and with hidden parts shown. ${KEYS}`)),
    show,
    fail,
    drawBar,
    focus() {
      place.scrollIntoView({ block: "nearest" });
      frame?.focus();
    },
    mark(found) {
      marks = { ...marks, ...found, active: editor.active?.name };
      if (marks.fields) sendMarks();
      else marks = null;
    },
  };
}
