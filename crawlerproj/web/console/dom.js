// Builds and updates elements. A string only ever becomes a text node, never markup.

import { readableUrl } from "./readable-url.js";

const SVG = "http://www.w3.org/2000/svg";
const isPresent = (value) => value !== null && value !== undefined && value !== false;
const nodesOf = (children) => children.flat(Infinity).filter(isPresent);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = value;
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodesOf(children));
  return element;
}

/** `h("p.muted", {id: "note"}, "text", child)`. The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const element = fill(document.createElement(tag), attributes, children);
  if (classes.length) element.classList.add(...classes);
  return element;
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS(SVG, tag), attributes, children);
}

export function replace(parent, ...children) {
  parent.replaceChildren(...nodesOf(children));
}

/** Like `replace`, but changes only what differs, so that focus and selection survive polling. */
export function patch(parent, ...children) {
  const wanted = [...h("div", children).childNodes];
  wanted.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (old.nodeName !== node.nodeName || old.id !== node.id) old.replaceWith(node);
    else if (old.nodeType !== Node.TEXT_NODE) patchElement(old, node);
    else if (old.data !== node.data) old.data = node.data;
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function patchElement(old, wanted) {
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  old.onclick = wanted.onclick;
  patch(old, [...wanted.childNodes]);
}

/** A link to someone else's URL, or plain text unless it is http(s). */
export function outsideLink(url, label = readableUrl(url)) {
  if (!/^https?:\/\//i.test(url)) return h("span", label);
  const attributes = { href: url, target: "_blank", rel: "noopener noreferrer" };
  return h("a.outside", attributes, label, h("span.unseen", " (opens in a new tab)"));
}

/** `ranges` count code points, which a string's own indexes do not. */
export function highlighted(text, ranges) {
  const points = [...text];
  const parts = [];
  let done = 0;
  for (const [start, end] of ranges) {
    if (start < done) continue;
    parts.push(points.slice(done, start).join(""), h("mark", points.slice(start, end).join("")));
    done = end;
  }
  return [...parts, points.slice(done).join("")];
}
