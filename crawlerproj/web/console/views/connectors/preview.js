// What the draft finds on the stored pages, and how that differs from today's records.

import { h } from "../../dom.js";
import { counted, number, readablePath, shortened } from "../../format.js";
import { badge, notice, table } from "../../parts.js";
import { readableUrl } from "../../readable-url.js";
import { shownValue } from "../../values.js";
import { smallButton } from "./controls.js";

const FIRST_SHOWN = 5;
const OUTCOMES = ["new", "changed", "removed", "unchanged"];

// The server's advice names keys of the TOML file, which have other names here.
const ADVICE = [
  [/set a region.*/, "choose the field's country"],
  [/set (a|the) currency.*/, "choose the field's currency"],
  [/set decimal = .*/, "choose the field's decimal mark"],
  [/set a format.*/, "choose the order of the date"],
  [/pick one with regex$/, "pick a narrower part, or add a step that extracts one"],
];

export const reworded = (detail) => ADVICE.reduce((text, [theirs, ours]) => text.replace(theirs, ours), detail);
const shown = (value) => shortened(shownValue(value), 200) || h("span.muted", "Empty");
const pageButton = (editor, url, label = readablePath(url)) =>
  h("button.link", { type: "button", title: `Show ${url}`, onclick: () => editor.showPage(url) }, label);

/** A few items, and the others on request. */
function folded(id, items, draw) {
  return [draw(items.slice(0, FIRST_SHOWN)), items.length > FIRST_SHOWN
    && h("details", { id }, h("summary", `Show ${number(items.length - FIRST_SHOWN)} more`), draw(items.slice(FIRST_SHOWN)))];
}

/** The index of a group of pages often matches the group's glob, and gives a record with only a heading. */
export function sparseNotice(editor) {
  const { draft, result } = editor;
  if (!result) return null;
  // A field that is broken on all pages, or a value that cannot be read, is no sign of an index.
  const picked = draft.fields.filter(({ name, rule }) => rule.select && result.filled[name]?.records);
  const has = (record) => ({ name }) => Object.hasOwn(record.fields, name);
  const sparse = result.records.filter((record) => picked.filter(has(record)).length * 2 <= picked.length
    && !result.problems.some(({ url }) => url === record.url));
  const others = result.records.filter((record) => !sparse.includes(record));
  const telling = picked.find((field) => others.every((record) => has(record)(field)) && !sparse.some((record) => has(record)(field)));
  if (picked.length < 3 || !sparse.length || sparse.length * 4 > others.length || !telling) return null;
  const leaveOut = () => {
    draft.where.push({ field: telling, is: "filled" });
    editor.draw();
    editor.changed();
  };
  return notice("paused", `${counted(sparse.length, "record is", "records are")} nearly empty,`,
    ["such as that of ", pageButton(editor, sparse[0].url), "."],
    smallButton("leave-out", `Leave out records without ${telling.name}`, leaveOut));
}

function difference(editor, { examples, ...counts }) {
  const changes = examples.filter(({ outcome }) => outcome !== "new");
  const change = ({ url, outcome, fields }) => h("li", badge(outcome), " ", pageButton(editor, url),
    outcome === "removed" ? h("p.muted", shown(Object.values(fields)[0]?.before))
      : Object.entries(fields).map(([name, { before, after }]) =>
        h("p", h("span.name", name), ": ", before === null ? shown(before) : h("del.muted", shown(before)), " → ", shown(after))));
  return h("div.stack.tight", h("h3.group", "Compared with today's records"),
    h("p.buttons", OUTCOMES.filter((outcome) => counts[outcome]).map((outcome) => [badge(outcome, `${number(counts[outcome])} ${outcome}`), " "])),
    changes.length > 0 && folded("more-changes", changes, (some) => h("ul.findings", some.map(change))),
    changes.length < counts.changed + counts.removed && h("p.hint", `These are ${counted(changes.length, "example")}.`));
}

export function previewOf(editor) {
  const { result, refusal } = editor;
  if (refusal) {
    return notice(editor.draft.fields.length ? "failed" : "skipped", "No preview yet.", refusal.text,
      refusal.mayPass && smallButton("preview-again", "Try again", editor.changed));
  }
  if (!result) return h("p.muted", "Reading the stored pages…");
  const { pages_matching, pages_read, records_found, filtered_out, problems } = result;
  const columns = Object.keys(result.filled).map((name, n) =>
    [name, ({ url, fields }) => (n ? shown(fields[name]) : pageButton(editor, url, shown(fields[name])))]);
  const records = result.records.toSorted((one, other) => readableUrl(one.url).localeCompare(readableUrl(other.url), "en", { numeric: true }));
  const problem = ({ url, detail }) => h("li", pageButton(editor, url), h("p", reworded(detail)));
  return [
    h("p", h("span.name", counted(records_found, "record")), " from ",
      pages_read < pages_matching ? `a sample of ${number(pages_read)} of the ${number(pages_matching)} pages` : counted(pages_read, "page"),
      filtered_out > 0 && `, and ${number(filtered_out)} left out by the filters`, "."),
    problems.length > 0 && h("div.stack.tight", h("h3.group", counted(problems.length, "problem")),
      folded("more-problems", problems, (some) => h("ul.findings", { "aria-label": "Problems" }, some.map(problem)))),
    records.length > 0 && folded("more-records", records, (some) =>
      h("div.preview-table", { tabindex: 0, role: "group", "aria-label": "Records" }, table("Records of the preview", columns, some))),
    OUTCOMES.some((outcome) => result.difference[outcome]) && difference(editor, result.difference),
  ];
}
