// The bar above every view.

import { h } from "../dom.js";
import { go, href } from "../routes.js";
import { token } from "../session.js";

function brandPicker(brand) {
  const input = h("input", { id: "brand", value: brand, required: true, autocapitalize: "off" });
  const onsubmit = (event) => {
    event.preventDefault();
    go(href("", { brand: input.value.trim() }));
  };
  return h("form", { onsubmit }, h("label", { for: "brand" }, "Brand"), input, h("button", "Switch"));
}

export function topBar(me, route, signOut) {
  const logo = h("a.logo", { href: href("") },
    h("img", { src: "/console/icon.svg", alt: "", width: 26, height: 26 }), "crawlerproj");
  const leave = h("button", { type: "button", onclick: signOut }, "Sign out");
  if (!me) return h("div", logo, token() && h("div.account", leave));
  const operator = me.kind === "operator";
  const inFleet = route.parts[0] === "fleet";
  const link = (path, label, current) =>
    h("a", { href: href(path), "aria-current": current && "true" }, label);
  return h("div", logo,
    h("nav", { "aria-label": "Main" },
      link("", "Crawlers", !inFleet), operator && link("fleet", "Fleet", inFleet)),
    h("div.account",
      operator ? brandPicker(me.brand) : h("span", h("span.unseen", "Brand: "), me.brand),
      leave));
}
