// The box for start URLs. The server reads what is pasted or chosen, as it reads `--urls-file`.

import { toast, whileBusy } from "../actions.js";
import { ApiError, call } from "../api.js";
import { h, replace } from "../dom.js";
import { counted, number, sentence } from "../format.js";
import { problemIn } from "./fields.js";

const MOST_FILE_MB = 7; // In base64, this just fits into a request.
const refusal = (message) => new ApiError(422, message, { field: "urls" });

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.lastIndexOf(",") + 1));
    reader.onerror = () => reject(new Error("That file could not be opened."));
    reader.readAsDataURL(file);
  });
}

function selectLine(area, line) {
  const lines = area.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((total, text) => total + text.length + 1, 0);
  area.focus();
  area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  area.scrollTop = ((line - 2) * area.scrollHeight) / lines.length;
}

function badLines(title, { problems, problem_count }, item, button) {
  const more = problem_count - problems.length;
  return h("div.notice.bad-lines", { "data-tone": "paused" }, h("strong", title),
    h("ul", { tabindex: 0, "aria-label": title }, problems.map((problem) => h("li", item(sentence(problem)))),
      more > 0 && h("li", `And ${number(more)} more.`)),
    button);
}

/** `option` is the field. `read()` gives the URLs and bad lines, and `urls()` refuses if there are any. */
export function urlList(saved = []) {
  const area = h("textarea", { wrap: "off" }, saved.join("\n"));
  const [report, fileReport] = [h("div", { role: "status" }), h("div", { role: "status" })];
  // Saved URLs are not read again, since one with a comma could pass for two columns.
  const known = (urls) => ({ text: area.value, found: Promise.resolve({ urls, problems: [], problem_count: 0 }) });
  let last = known(saved);

  function read() {
    if (last.text !== area.value) last = { text: area.value, found: call("POST", "/v1/url-list", { text: area.value }) };
    return last.found.catch((error) => {
      last = {};
      throw error.status === 422 || error.status === 413 ? refusal(problemIn(error)) : error;
    });
  }

  function fill(text, urls) {
    area.value = text;
    if (urls) last = known(urls);
    area.dispatchEvent(new Event("input", { bubbles: true }));
    area.focus();
  }

  async function check() {
    const text = area.value;
    const found = await read();
    if (text !== area.value) return found;
    const { urls, problem_count } = found;
    const goTo = (problem) =>
      h("button", { type: "button", onclick: () => selectLine(area, Number(/\d+/.exec(problem))) }, problem);
    const leaveOut = urls.length > 0 && h("button.button", { type: "button", onclick: () => fill(urls.join("\n"), urls) },
      `Keep only the ${counted(urls.length, "good URL")}`);
    replace(report, problem_count > 0
      ? badLines(`${counted(problem_count, "line")} cannot be used`, found, goTo, leaveOut)
      : urls.length > 0 && h("p.hint", `${counted(urls.length, "URL")} found.`));
    return found;
  }

  async function urls() {
    const found = await check();
    if (found.problem_count) throw refusal("Correct or remove the lines below.");
    if (!found.urls.length) throw refusal("Enter at least one URL.");
    return found.urls;
  }

  async function addFile(file) {
    if (file.size > MOST_FILE_MB * 1e6) throw new Error(`That file is larger than ${MOST_FILE_MB} MB. Keep only its URLs, or split it.`);
    const found = await call("POST", "/v1/url-list", { file: await base64Of(file) })
      .catch((error) => Promise.reject(Object.assign(error, { message: problemIn(error) })));
    const before = await read().catch(() => null);
    const all = before?.problem_count === 0 && [...new Set([...before.urls, ...found.urls])];
    fill((all || [area.value, ...found.urls]).join("\n"), all);
    replace(fileReport, found.problem_count > 0
      && badLines(`Left out of ${file.name}: ${counted(found.problem_count, "line")}`, found, String));
    toast(`${counted(found.urls.length, "URL")} taken from ${file.name}.`);
  }

  const chooser = h("input", { type: "file", hidden: true, oninput: (event) => event.stopPropagation() });
  const choose = h("button.button", { type: "button", onclick: () => chooser.click() }, "Add from a file…");
  chooser.onchange = () => whileBusy(choose, () => addFile(chooser.files[0])).then(() => (chooser.value = ""));
  // Half a URL is no mistake yet, so typing is checked only once there is a report to keep true.
  let timer;
  area.addEventListener("input", ({ inputType, data }) => {
    clearTimeout(timer);
    const isTyping = inputType && inputType !== "insertFromPaste" && !data?.includes("\n");
    if (!isTyping || report.firstChild) timer = setTimeout(() => check().catch(() => replace(report)), 350);
  });

  const option = {
    key: "urls", label: "Start URLs", kind: "text_area", area, required: true, placeholder: "https://example.com/help/",
    hint: "One on each line. You can also paste from a spreadsheet, or add a CSV or text file.",
    below: [report, fileReport, h("div.buttons", choose, chooser)],
  };
  return { option, read, urls };
}
