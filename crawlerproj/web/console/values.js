// A record's values as people write them.

import { sentence } from "./format.js";

const ADDRESS = ["streetAddress", "postOfficeBoxNumber", "addressLocality", "addressRegion", "postalCode", "addressCountry"];
const TERM = /^https?:\/\/schema\.org\/([A-Z][A-Za-z]+)$/;

const joined = (parts, between) => parts.filter(Boolean).join(between);

/** An amount keeps all its digits, and gets as many decimals as its currency has. */
function money(amount, currency) {
  let text = shownValue(amount);
  if (/^-?\d+(\.\d+)?$/.test(text) && /^[A-Z]{3}$/.test(currency)) {
    const digits = new Intl.NumberFormat("en", { style: "currency", currency }).resolvedOptions().minimumFractionDigits;
    const [whole, decimals = ""] = text.split(".");
    text = joined([whole, decimals.padEnd(digits, "0")], ".");
  }
  return text && joined([text, shownValue(currency)], " ");
}

// Each entry has the keys that read as one phrase, and makes that phrase if the object has one.
const PHRASES = [
  [["amount", "currency"], (o) => money(o.amount, o.currency)],
  [["value", "currency"], (o) => o.currency && money(o.value, o.currency)],
  [["price", "priceCurrency"], (o) => money(o.price, o.priceCurrency)],
  [["lowPrice", "highPrice", "priceCurrency"], (o) => joined([o.lowPrice, o.highPrice].map((p) => money(p, o.priceCurrency)), " to ")],
  [ADDRESS, (o) => joined(ADDRESS.map((key) => shownValue(o[key])), ", ")],
  [["dayOfWeek", "opens", "closes"], (o) => o.opens && joined([shownValue(o.dayOfWeek), joined([o.opens, o.closes].map(shownValue), "–")], " ")],
  [["name"], (o) => shownValue(o.name)],
  [["availability"], (o) => shownValue(o.availability)],
];

function shownObject(object) {
  const phrases = PHRASES.map(([keys, phrase]) => [keys, phrase(object)]).filter(([, text]) => text);
  const said = phrases.flatMap(([keys]) => keys);
  const others = Object.entries(object).filter(([key]) => !key.startsWith("@") && !said.includes(key))
    .map(([key, inner]) => [key, shownValue(inner)]).filter(([, text]) => text);
  return [...phrases.map(([, text]) => text), ...others.map(([key, text]) => `${key}: ${text}`)].join(" · ");
}

/** Any JSON value as plain text. It is "" if the value says nothing. */
export function shownValue(value) {
  if (value === null || value === undefined) return "";
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (Array.isArray(value)) {
    const parts = value.map(shownValue);
    return joined(parts, parts.some((part) => /[,·]/.test(part)) ? "; " : ", ");
  }
  if (typeof value === "object") return shownObject(value);
  const term = TERM.exec(value)?.[1];
  return term ? sentence(term.replace(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase()) : String(value);
}
