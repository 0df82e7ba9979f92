// A field's type, and the options that each type has.

import { h } from "../../dom.js";
import { bound, redraw } from "./controls.js";

export const TYPES = {
  text: "Text", number: "Number", phone: "Phone number", price: "Price", date: "Date",
  url: "Web address", hours: "Opening hours", html: "HTML",
};
const LETTERS = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
const WITHOUT_PHONES = "AQ BV CP CQ DG EA EU EZ GS HM IC PN QO TF UM UN XA XB ZZ";

function named(type, codes) {
  const names = new Intl.DisplayNames("en", { type, fallback: "none" });
  const known = codes.map((code) => [code, names.of(code)]).filter(([, name]) => name);
  return Object.fromEntries(known.sort(([, one], [, other]) => one.localeCompare(other)));
}

const countries = () => named("region", LETTERS.flatMap((first) => LETTERS.map((second) => first + second))
  .filter((code) => !WITHOUT_PHONES.includes(code) && new Intl.Locale(`und-${code}`).region === code));

// Each option has the types that take it, its label, and its choices.
const OPTIONS = {
  lines: [["text"], "Between lines", () => ({ "": "A space", ", ": "A comma", "; ": "A semicolon", " | ": "A bar" })],
  region: [["phone"], "Country", () => ({ "": "Every number starts with +", ...countries() })],
  currency: [["price"], "Currency", () => ({ "": "As the page says", ...named("currency", Intl.supportedValuesOf("currency")) })],
  decimal: [["number", "price"], "Decimal mark", () => ({ "": "Work it out", ".": "Point, as in 1,234.50", ",": "Comma, as in 1.234,50" })],
  format: [["date"], "Order of the date", () => ({
    "": "Work it out", "%d/%m/%Y": "31/12/2026", "%m/%d/%Y": "12/31/2026", "%d.%m.%Y": "31.12.2026",
    "%d-%m-%Y": "31-12-2026", "%d/%m/%y": "31/12/26", "%m/%d/%y": "12/31/26",
  })],
};

export function typeControls(id, rule, onchange) {
  const place = h("div.contents");
  const takes = (key) => OPTIONS[key][0].includes(rule.as ?? "text");

  function draw() {
    redraw(place, Object.entries(OPTIONS).filter(([key]) => takes(key)).map(([key, [, label, choices]]) =>
      bound(id, rule, { key, label, kind: "select", exact: true, choices: choices() }, onchange)));
  }

  draw();
  return [bound(id, rule, { key: "as", label: "Type", kind: "select", choices: TYPES }, () => {
    for (const key of Object.keys(OPTIONS)) if (!takes(key)) delete rule[key];
    draw();
    onchange();
  }), place];
}
