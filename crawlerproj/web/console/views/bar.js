// The bar above every view.

import { h } from "../dom.js";
import { go, href } from "../routes.js";
import { token } from "../session.js";

const ICON = h("img", { src: "/console/icon.svg", alt: "", width: 26, height: 26 }); // A new one would flicker.
const PLACES = [["", "Crawlers"], ["map", "Try a site"]];
const FOR_AN_OPERATOR = [["brands", "Brands"], ["fleet", "Fleet"]];

function brandPicker({ brand, brands }) {
  const onchange = ({ target }) => {
    go(href("", { brand: target.value }));
    target.value = brand; // The view may refuse to be left.
  };
  return h("form", h("label", { for: "brand" }, "Brand"),
    h("select", { id: "brand", onchange }, brands.map((name) => h("option", { selected: name === brand }, name))));
}

export function topBar(me, route, signOut) {
  const logo = h("a.logo", { href: href("") }, ICON, "crawlerproj");
  const leave = h("button", { type: "button", onclick: signOut }, "Sign out");
  if (!me) return h("div", logo, token() && h("div.account", leave));
  const operator = me.kind === "operator";
  const places = operator ? [...PLACES, ...FOR_AN_OPERATOR] : PLACES;
  const [current] = places.find(([path]) => path === route.parts[0]) ?? places[0];
  return h("div", logo,
    h("nav", { "aria-label": "Main" }, places.map(([path, label]) =>
      h("a", { href: href(path), "aria-current": path === current && "true" }, label))),
    h("div.account",
      operator ? brandPicker(me) : h("span", h("span.unseen", "Brand: "), me.brand),
      leave));
}
