// Runs the page around the graph. Crawled text only goes into text nodes and onto the canvas.
"use strict";

const FEW_LINKS = 300, MOST_LINKS = 20000, MOST_ROWS = 100, MOST_LABELS = 36;
const PARTS = {
  core: "all reach each other", in: "leads to the core", out: "reached from the core",
  other: "neither",
};
const byId = id => document.getElementById(id);
const { summary, nodes, undrawn, targets } = JSON.parse(byId("data").textContent);
const known = [...nodes, ...undrawn]; // A node's number is its rank, so the drawn ones come first.
const isDrawn = n => n < nodes.length;
const sources = nodes.map(() => []);
targets.forEach((list, a) => list.forEach(b => sources[b].push(a)));
const number = value => value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 2 : 0 });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const colour = name => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const nameOf = n => known[n].title?.trim() || readableUrl(known[n].id).replace(/^https?:\/\//, "");

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
const dot = part => element("span", { className: `dot ${part}` });

const few = summary.shown_edges <= FEW_LINKS, pairs = backbone(targets);
const lowest = nodes.at(-1)?.centrality, spread = nodes[0]?.centrality - lowest || 1;
const largest = Math.min(34, 14 + nodes.length / 50);
const radii = nodes.map(node => 5 + (largest - 5) * ((node.centrality - lowest) / spread) ** 1.5);
const links = targets.flatMap((list, a) => list.map(b => ({ a, b })));
const edge = classes => ({ a, b }) => ({ data: { source: `${a}`, target: `${b}` }, classes });
const layouts = { force: forcePositions, circular: circularPositions }, positions = {};
const styles = () => Object.entries({
  node: {
    width: "data(size)", height: "data(size)",
    "border-width": 1, "border-color": colour("paper"), color: colour("ink"),
    "font-family": "system-ui, sans-serif", "text-valign": "bottom",
    "text-outline-color": colour("ground"),
  },
  ...Object.fromEntries(
    Object.keys(PARTS).map(part => [`.${part}`, { "background-color": colour(part) }])),
  edge: { width: 1, "line-color": colour("edge"), "curve-style": "haystack" },
  ".faint": { "line-color": colour("dim") },
  ".arrow, .own": {
    "curve-style": "straight", "target-arrow-shape": "triangle", "arrow-scale": 0.7,
    "target-arrow-color": colour("edge"),
  },
  ".own": { "line-color": colour("faint"), "target-arrow-color": colour("faint"), "z-index": 1 },
  ".dim": { "background-color": colour("dim") },
  ".chosen": { "border-width": 3, "border-color": colour("ink") },
}).map(([selector, style]) => ({ selector, style }));
const cy = cytoscape({
  container: byId("graph"), layout: { name: "preset" }, minZoom: 0.05, maxZoom: 6,
  autounselectify: true, boxSelectionEnabled: false, textureOnViewport: !few,
  elements: nodes.map((node, n) => ({
    data: { id: `${n}`, size: 2 * radii[n] }, classes: node.bowtie,
  })),
  style: styles(),
});
const drawn = nodes.map((_, n) => cy.getElementById(`${n}`));
let lit = null, labelled = [], labelTimer;

// Labels keep their size on screen, and go to the most central nodes in view that have room.
function label() {
  const zoom = cy.zoom(), taken = [], width = cy.width(), height = cy.height();
  cy.batch(() => {
    labelled.forEach(node => node.removeStyle());
    labelled = [];
    for (const n of lit ?? nodes.keys()) {
      const letters = [...nameOf(n).slice(0, 80)];
      const text = letters.length > 28 ? `${letters.slice(0, 27).join("")}…` : letters.join("");
      const at = drawn[n].renderedPosition(), half = 3.4 * text.length + 6;
      const x = Math.max(half, Math.min(width - half, at.x)), y = at.y + radii[n] * zoom;
      const hits = box => Math.abs(box.x - x) < box.half + half && Math.abs(box.y - y) < 26;
      if (at.x < 0 || at.x > width || y < 0 || y > height || taken.some(hits)) continue;
      taken.push({ x, y, half });
      labelled.push(drawn[n].style({
        label: text, "font-size": 12 / zoom, "text-outline-width": 2.5 / zoom,
        "text-margin-x": (x - at.x) / zoom, "text-margin-y": 3 / zoom, "z-index": 2,
      }));
      if (taken.length >= Math.min(MOST_LABELS, width / 40)) break;
    }
  });
}

function fit(some = cy.nodes()) {
  if (!some.length) return;
  const box = some.boundingBox({ includeLabels: false });
  const room = Math.min((cy.width() - 50) / box.w, (cy.height() - 50) / box.h);
  const zoom = Math.max(cy.minZoom(), Math.min(2, room));
  const x = (cy.width() - zoom * (box.x1 + box.x2)) / 2;
  cy.viewport({ zoom, pan: { x, y: (cy.height() - zoom * (box.y1 + box.y2)) / 2 } });
  label();
}

function arrange(name) {
  positions[name] ??= layouts[name](radii, pairs);
  cy.batch(() => drawn.forEach((node, n) => node.position({ ...positions[name][n] })));
  for (const each in layouts) byId(each).setAttribute("aria-pressed", each === name);
  fit();
}

function drawLinks(all) {
  cy.edges().not(".own").remove();
  const main = pair => edge(pair.navigation ? "faint" : "")(pair);
  cy.add(all ? links.map(edge(few ? "arrow" : "faint")) : pairs.map(main));
  byId("all").setAttribute("aria-pressed", all);
  const coreless = nodes.length && summary.shown_nodes === summary.total_nodes
    && !nodes.some(node => node.bowtie === "core");
  byId("note").textContent = [
    `Size shows harmonic centrality${summary.exact ? "" : ", estimated from a sample"}.`,
    all ? "" : `Only the main links are drawn: select a ${summary.by} to see its own.`,
    coreless ? "No links form a cycle, so there is no core." : "",
  ].join(" ");
}

function light(some) {
  if (!lit && !some) return;
  lit = some && new Set(some);
  cy.batch(() => {
    cy.edges(".own").remove();
    drawn.forEach((node, n) => node.removeClass("chosen").toggleClass("dim", !!lit && !lit.has(n)));
  });
  label();
}

function rows(heading, some) {
  const row = n => element(
    "button", { className: "row", title: readableUrl(known[n].id), onclick: () => select(n, true) },
    dot(known[n].bowtie), element("span", { className: "text" }, nameOf(n)),
    element("small", {}, isDrawn(n) ? number(known[n].centrality) : "not drawn"));
  const more = some.length - MOST_ROWS;
  return [
    element("h3", {}, heading), ...some.slice(0, MOST_ROWS).map(row),
    more > 0 ? element("p", {}, `and ${number(more)} more`) : "",
  ];
}

function show(...children) {
  byId("panel").replaceChildren(...children);
  byId("panel").scrollTop = 0;
}

function search() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const textOf = node =>
    (node.text ??= `${node.title ?? ""} ${node.id} ${readableUrl(node.id)}`.toLowerCase());
  const found = [...known.keys()].filter(n => words.every(word => textOf(known[n]).includes(word)));
  light(words.length ? found.filter(isDrawn) : null);
  const among = known.length < summary.total_nodes ? ` among ${number(known.length)}` : "";
  const heading = words.length ? `${counted(found.length, summary.by)} found${among}` : "Most central";
  show(...rows(nodes.length ? heading : "No pages are stored yet.", found));
}

// Draws a node's own links, and returns the lists of them.
function showLinks(n, move) {
  const ranked = list => [...list].sort((a, b) => a - b);
  const from = ranked(sources[n]), to = ranked(targets[n]);
  light([n, ...ranked([...from, ...to])]);
  drawn[n].addClass("chosen");
  cy.add([
    ...from.slice(0, MOST_ROWS).map(a => ({ a, b: n })),
    ...to.slice(0, MOST_ROWS).map(b => ({ a: n, b })),
  ].map(edge("own")));
  if (move) fit(drawn[n].closedNeighborhood().nodes());
  const among = summary.shown_nodes < summary.total_nodes ? " shown here" : "";
  return [
    ...rows(`Linked from ${counted(from.length, summary.by)}${among}`, from),
    ...rows(`Links to ${counted(to.length, summary.by)}${among}`, to),
  ];
}

function select(n, move) {
  const node = known[n];
  const facts = {
    Centrality: number(node.centrality),
    Rank: `${number(n + 1)} of ${number(summary.total_nodes)}`,
    Bowtie: node.bowtie,
    Component: number(node.component),
    ...(summary.by === "site" && { "Stored pages": number(node.pages) }),
    ...(!node.stored && { Stored: "no, only linked to" }),
    ...(!isDrawn(n) && {
      "Linked from": counted(node.from, summary.by), "Links to": counted(node.to, summary.by),
      Drawn: `no, only the ${number(nodes.length)} most central are`,
    }),
  };
  show(
    element("button", { className: "back", onclick: search }, "← Back"),
    element("h2", {}, nameOf(n)),
    /^https?:\/\//.test(node.id)
      ? element("a", { href: node.id, target: "_blank", rel: "noopener noreferrer" },
        readableUrl(node.id)) : "",
    element("dl", {}, ...Object.entries(facts).flatMap(
      ([key, value]) => [element("dt", {}, key), element("dd", {}, value)])),
    ...(isDrawn(n) ? showLinks(n, move) : []));
}

document.title = `${summary.name}: link graph`;
byId("name").textContent = summary.name;
const whole = `${counted(summary.total_nodes, summary.by)} and ${counted(summary.total_edges, "link")}`;
byId("summary").textContent = summary.shown_nodes === summary.total_nodes ? whole
  : `Showing the ${number(summary.shown_nodes)} most central of ${whole}`;
byId("legend").append(...Object.entries(PARTS).map(([part, meaning]) => element(
  "li", {}, dot(part), `${part} ${number(nodes.filter(node => node.bowtie === part).length)}`,
  element("small", {}, meaning))));
for (const name in layouts) byId(name).onclick = () => arrange(name);
byId("all").hidden = few || links.length > MOST_LINKS;
byId("all").onclick = () => drawLinks(byId("all").getAttribute("aria-pressed") === "false");
byId("fit").onclick = () => fit();
byId("search").oninput = search;
byId("search").onkeydown = event => {
  if (event.key === "Enter") byId("panel").querySelector(".row")?.click();
};
cy.on("tap", ({ target }) => target === cy ? search() : target.isNode() && select(+target.id()));
cy.on("mouseover", "node", ({ target }) => { byId("graph").title = nameOf(+target.id()); });
cy.on("mouseout", "node", () => { byId("graph").title = ""; });
cy.on("viewport dragfree", () => {
  clearTimeout(labelTimer);
  labelTimer = setTimeout(label, 120);
});
matchMedia("(prefers-color-scheme: dark)").onchange = () => cy.style(styles());
drawLinks(few);
cy.resize();
arrange("force");
search();
new ResizeObserver(() => { // A frame may have no size until it is shown.
  cy.resize();
  fit();
}).observe(byId("graph"));
