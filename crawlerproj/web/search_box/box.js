// A search box for a brand's site. docs/search-box.md describes the attributes of its script tag.
// What the server found only ever becomes a text node, never markup.

(() => {
  "use strict";

  const STYLES = "box.css"; // The server puts that file's text here.
  const TYPING_PAUSE_MS = 150;
  const PATIENCE_MS = 10_000;
  const LONGEST_QUERY = 500;
  const MARGIN_PX = 8;
  const NARROWEST_PANEL_PX = 420;
  const SHORTEST_PANEL_PX = 160;

  const script = document.currentScript;
  const options = {
    limit: "6",
    label: "Search",
    textResults: "Results",
    textNothing: "Nothing found. Try other words.",
    textBusy: "Too many searches. Try again in a minute.",
    textFailed: "Search is not available right now.",
    ...script.dataset,
  };

  function element(tag, attributes, ...children) {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children.flat().filter(Boolean));
    return made;
  }

  const input = element("input", {
    type: "search", role: "combobox", "aria-label": options.label, "aria-autocomplete": "list",
    "aria-controls": "hits", "aria-expanded": "false", placeholder: options.placeholder ?? options.label,
    maxlength: LONGEST_QUERY, autocomplete: "off", autocapitalize: "off", spellcheck: "false",
    enterkeyhint: "search", dir: "auto",
  });
  const list = element("div", { id: "hits", role: "listbox", "aria-label": options.textResults });
  const message = element("p", { class: "message" });
  // A popover lies above the whole page, and no ancestor's overflow cuts it off.
  const panel = element("div", { class: "panel", popover: "manual", tabindex: -1 }, list, message);
  const status = element("div", { class: "status", role: "status" });
  let timer;
  let request = new AbortController();

  const isOpen = () => panel.matches(":popover-open");
  const selected = () => list.querySelector('[aria-selected="true"]');

  /** `ranges` count code points, which a string's own indexes do not. */
  function highlighted(text, ranges) {
    const points = [...text];
    const piece = (start, end) => points.slice(start, end).join("");
    const parts = ranges.flatMap(([start, end], index) =>
      [piece(ranges[index - 1]?.[1] ?? 0, start), element("mark", {}, piece(start, end))]);
    return [...parts, piece(ranges.at(-1)?.[1] ?? 0)];
  }

  function option(hit, index) {
    const line = (look, content) => element("span", { class: look, dir: "auto" }, content);
    const title = hit.title || hit.url;
    // A page's title is often its first heading and the site's name.
    const isRepeated = (heading, depth) => heading === title || (depth === 0 && title.includes(heading));
    const headings = hit.headings.filter((heading, depth) => !isRepeated(heading, depth)).join(" › ");
    const attributes = { id: `hit-${index}`, role: "option", href: hit.link, tabindex: -1, "aria-selected": "false" };
    if (hit.language) attributes.lang = hit.language;
    return element("a", attributes, line("title", title), headings && line("headings", headings),
      hit.answer ? line("answer", hit.answer) : line("snippet", highlighted(hit.snippet, hit.highlights)));
  }

  function place() {
    if (!isOpen()) return;
    const field = input.getBoundingClientRect();
    const room = document.documentElement.clientWidth - 2 * MARGIN_PX;
    const width = Math.min(Math.max(field.width, NARROWEST_PANEL_PX), room);
    const left = Math.max(Math.min(field.left, room + MARGIN_PX - width), MARGIN_PX);
    // The visual viewport ends above a phone's keyboard.
    const below = visualViewport.offsetTop + visualViewport.height - field.bottom - 2 * MARGIN_PX;
    const above = field.top - visualViewport.offsetTop - 2 * MARGIN_PX;
    const goesUp = below < SHORTEST_PANEL_PX && above > below;
    // An ancestor's CSS zoom multiplies the lengths that are set here, but not those measured above.
    const pixels = (length) => `${length / (panel.currentCSSZoom ?? 1)}px`;
    panel.style.width = pixels(width);
    panel.style.maxHeight = pixels(Math.max(goesUp ? above : below, SHORTEST_PANEL_PX));
    panel.style.left = pixels(left + scrollX);
    const { height } = panel.getBoundingClientRect();
    panel.style.top = pixels(scrollY + (goesUp ? field.top - height - 4 : field.bottom + 4));
  }

  function select(chosen) {
    selected()?.setAttribute("aria-selected", "false");
    if (!chosen) return input.removeAttribute("aria-activedescendant");
    chosen.setAttribute("aria-selected", "true");
    input.setAttribute("aria-activedescendant", chosen.id);
    chosen.scrollIntoView({ block: "nearest" });
  }

  function setOpen(wanted) {
    const hasHits = list.childElementCount > 0;
    panel.togglePopover(wanted && (hasHits || message.textContent !== ""));
    list.hidden = !hasHits;
    input.setAttribute("aria-expanded", String(wanted && hasHits));
    select(null);
    place();
  }

  function show(hits, otherwise) {
    list.replaceChildren(...hits.map(option));
    message.textContent = hits.length ? "" : otherwise;
    status.textContent = hits.length ? `${options.textResults}: ${hits.length}` : otherwise;
    setOpen(input.matches(":focus"));
    panel.scrollTop = 0;
  }

  function cancel() {
    clearTimeout(timer);
    request.abort();
  }

  async function search(typing) {
    cancel();
    const q = input.value.trimStart();
    if (!q) return show([], "");
    const { signal } = (request = new AbortController());
    const { token, crawler, limit, language, under, type } = options;
    const address = new URL(`v1/crawlers/${encodeURIComponent(crawler)}/search`, script.src);
    for (const [name, value] of Object.entries({ q, typing, token, limit, language, under, type })) {
      if (value) address.searchParams.set(name, value);
    }
    try {
      const response = await fetch(address, {
        credentials: "omit", referrerPolicy: "origin",
        signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]),
      });
      if (response.status === 429) return show([], options.textBusy);
      const { items, error } = await response.json();
      if (error) throw new Error(error.message);
      show(items.filter(({ link }) => /^https?:\/\//i.test(link)), options.textNothing);
    } catch (error) {
      if (signal.aborted) return;
      console.error(`Search box: ${error.message}`); // The cause is for the site's owner.
      show([], options.textFailed);
    }
  }

  function move(step) {
    if (!isOpen()) setOpen(true);
    // The field itself is a stop between the last hit and the first.
    const stops = [null, ...list.children];
    select(stops.at((stops.indexOf(selected()) + step) % stops.length));
  }

  const KEYS = new Map([
    ["ArrowDown", () => move(1)],
    ["ArrowUp", () => move(-1)],
    ["Enter", () => (selected() ? selected().click() : search(false))],
    ["Escape", () => {
      cancel();
      if (isOpen()) return setOpen(false);
      input.value = "";
      show([], "");
    }],
  ]);

  input.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !input.value) return; // A dialog around the box may close.
    if (event.key !== "Tab") event.stopPropagation(); // Typing must not set off the page's shortcuts.
    if (event.isComposing || !KEYS.has(event.key)) return;
    event.preventDefault();
    KEYS.get(event.key)();
  });
  // Some pages' shortcuts listen for these, and cannot see that the keys go to a field.
  for (const name of ["keypress", "keyup"]) {
    input.addEventListener(name, (event) => ["Tab", "Escape"].includes(event.key) || event.stopPropagation());
  }
  input.addEventListener("input", () => {
    cancel();
    select(null);
    timer = setTimeout(search, TYPING_PAUSE_MS, true);
  });
  for (const name of ["focus", "click"]) input.addEventListener(name, () => setOpen(true));
  // A screen reader on a phone takes the focus away in order to read the hits, and names no target.
  input.addEventListener("blur", ({ relatedTarget }) => {
    if (relatedTarget && !panel.contains(relatedTarget)) setOpen(false);
  });
  input.addEventListener("keydown", ({ key }) => key === "Tab" && setOpen(false));
  panel.addEventListener("mousedown", (event) => event.preventDefault()); // The field keeps the focus.
  list.addEventListener("click", () => setOpen(false));

  function mount() {
    const host = document.createElement("crawlerproj-search");
    const root = host.attachShadow({ mode: "open" });
    // A policy that forbids inline styles still allows a constructed sheet.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(STYLES);
    root.adoptedStyleSheets = [sheet];
    root.append(element("div", { class: "box", role: "search", "data-theme": options.theme ?? "" },
      input, panel, status));
    const target = options.target && document.querySelector(options.target);
    if (target) target.append(host);
    else if (document.body.contains(script)) script.after(host);
    else document.body.prepend(host);
    addEventListener("pointerdown", (event) => event.composedPath().includes(host) || setOpen(false), true);
    addEventListener("scroll", place, { capture: true, passive: true });
    visualViewport.addEventListener("resize", place);
  }

  if (!options.crawler || !options.token) console.error("Search box: its tag needs data-crawler and data-token");
  else if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", mount);
  else mount();
})();
