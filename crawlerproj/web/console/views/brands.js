// For the operator: all brands, and one brand's use, tokens and caps.

import { actionButton, toast } from "../actions.js";
import { call, get } from "../api.js";
import { h } from "../dom.js";
import { bytes, fromNow, number } from "../format.js";
import { listing } from "../listing.js";
import { card, heading, stats, table } from "../parts.js";
import { go, href } from "../routes.js";
import { form } from "./fields.js";
import { formDialog } from "./form-dialog.js";
import { tokensCard } from "./tokens.js";

const CAPS = [
  ["crawlers", "Crawlers", "How many it may have."],
  ["pages", "Pages in one run", "A run stops there, whatever its own limit."],
  ["rate", "Requests a second", "To one site."],
  ["connections", "Requests at once", "To one site."],
  ["calls", "API calls a minute", "The console's calls count. Search boxes get as many again."],
].map(([key, label, hint]) => ({ key, label, hint, kind: "number", step: key === "rate" ? "any" : 1, required: true }));

const brandHref = (brand) => href(`brands/${brand}`, { brand });

const COLUMNS = [
  ["Brand", ({ brand }) => h("a.name", { href: brandHref(brand) }, brand)],
  ["Crawlers", ({ brand, crawlers, caps }) =>
    h("a", { href: href("", { brand }) }, `${number(crawlers)} of ${number(caps.crawlers)}`), "numeric"],
  ["Unfinished runs", (b) => number(b.unfinished), "numeric"],
  ["Stored", (b) => bytes(b.stored_bytes), "numeric"],
  ["Tokens", (b) => number(b.tokens), "numeric"],
  ["Last use of a token", (b) => (b.used_at ? fromNow(b.used_at) : "–"), "numeric"],
];

async function addBrand() {
  const added = await formDialog({
    title: "Add a brand", action: "Add brand",
    content: (add) => add([{ key: "brand", label: "Name", kind: "text", required: true, placeholder: "e.g. acme-corp",
      hint: "Lower-case letters, digits, dots, dashes and underscores. It cannot be changed later." }]),
    save: (values) => call("POST", "/v1/brands", values),
  });
  if (added) go(brandHref(added.brand));
}

async function brandView(brand, { me, signal }) {
  const path = `/v1/brands/${brand}`;
  const { crawlers, unfinished, stored_bytes, used_at, caps } = await get(path);
  const capsForm = form({
    label: "Caps", signal, values: caps,
    content: (add) => [
      h("div", h("h2", "Caps"), h("p.muted", "They hold for crawlers that are saved in the console or through the API.")),
      h("div.pairs", add(CAPS)),
    ],
    buttons: [h("button.button.primary", "Save caps")],
    save: () => call("PATCH", `${path}/caps`, capsForm.changes()),
    onsaved: (saved) => {
      if (brand === me.brand) Object.assign(me.caps, saved);
      toast("Saved. A run under way keeps the caps that it started with.");
    },
  });
  return [
    h("a.back", { href: href("brands") }, "Brands"),
    heading(brand, null, h("a.button", { href: href("", { brand }) }, "Its crawlers")),
    h("div.stack",
      card(null, stats(
        ["Crawlers", number(crawlers)],
        ["Unfinished runs", number(unfinished)],
        ["Stored", bytes(stored_bytes)],
        ["Last use of a token", used_at ? fromNow(used_at) : "–"])),
      await tokensCard(`${path}/tokens`),
      capsForm.element),
  ];
}

export async function brandsView(context) {
  if (context.parts[1]) return brandView(context.parts[1], context);
  const list = await listing("/v1/brands", {}, (brands) => table("Brands", COLUMNS, brands), () => null);
  return [
    heading("Brands", "Each brand sees only its own crawlers.", actionButton("Add a brand", addBrand, { class: "primary" })),
    h("div.card.flush", list.element),
  ];
}
