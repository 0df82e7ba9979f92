// Runs in the frame of a stored page. It tells the console which node was picked, and marks the
// nodes that the console names.

const TYPING_MS = 1200;
const values = [...document.querySelectorAll("[data-value]")];
const named = new Map([...document.querySelectorAll("[data-n]")].map((node) => [node.dataset.n, node]));
const tell = (message) => parent.postMessage({ ...message, version: document.body.dataset.version }, "*");
const heading = document.querySelector("main h1") ?? document.querySelector("h1, main");
let current = values.find((value) => heading?.contains(value)) ?? values[0];
let typed = { text: "", at: 0 };
let isMarked = false;

// Only one value is a tab stop, so that Tab leaves the page in one step.
function makeCurrent(value) {
  for (const name of ["tabindex", "role"]) current.removeAttribute(name);
  current = value;
  Object.assign(current, { tabIndex: 0, role: "button" });
}

function reveal(node) {
  const { top, bottom } = node.getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) scrollBy(0, top - innerHeight / 4);
}

/** The first value that passes the test, from `start` places after the current one. */
function nextValue(start, step, test = () => true) {
  const place = values.indexOf(current) + start;
  for (let n = 0; n < values.length; n++) {
    const value = values.at((place + n * step) % values.length);
    if (test(value)) return value;
  }
}

function valueFor({ key, timeStamp }) {
  const isHeading = (value) => value.closest("h1, h2, h3");
  const moves = {
    ArrowDown: [1, 1], ArrowRight: [1, 1], ArrowUp: [-1, -1], ArrowLeft: [-1, -1],
    PageDown: [1, 1, isHeading], PageUp: [-1, -1, isHeading],
  };
  const before = timeStamp - typed.at < TYPING_MS ? typed.text : "";
  typed = { text: key.length === 1 ? before + key.toLowerCase() : "", at: timeStamp };
  if (key in moves) return nextValue(...moves[key]);
  const has = (value) => value.textContent.toLowerCase().includes(typed.text);
  return typed.text.trim() && nextValue(before ? 0 : 1, 1, has);
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !current) return;
  const value = valueFor(event);
  if (value) {
    makeCurrent(value);
    value.focus();
  } else if (event.key === "Enter") tell({ picked: current.dataset.n });
  else if (event.key === "Escape") tell({ cancelled: true });
  else return;
  event.preventDefault();
});

addEventListener("click", ({ target }) => {
  const value = target.closest("[data-value]");
  if (!value) return;
  makeCurrent(value);
  tell({ picked: value.dataset.n });
});

addEventListener("message", ({ source, data: { items, fields, active } }) => {
  if (source !== parent) return;
  for (const node of document.querySelectorAll("[data-mark], [data-item]")) {
    for (const key of ["mark", "item", "active"]) delete node.dataset[key];
  }
  for (const name of items) named.get(name)?.setAttribute("data-item", "");
  for (const [field, names] of fields) {
    for (const node of names.map((name) => named.get(name)).filter(Boolean)) {
      node.dataset.mark = field;
      node.toggleAttribute("data-active", field === active);
    }
  }
  const first = document.querySelector("[data-active]") ?? document.querySelector("[data-mark]");
  if (first && !isMarked && !document.hasFocus()) reveal(first);
  isMarked = true;
});

if (current) makeCurrent(current);
if (heading?.offsetTop > innerHeight / 3) scrollTo(0, heading.offsetTop - 40);
tell({ ready: true });
