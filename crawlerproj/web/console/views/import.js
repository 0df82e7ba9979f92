// Creates and replaces crawlers from a TOML file, after showing what would change.

import { toast } from "../actions.js";
import { call } from "../api.js";
import { h, replace } from "../dom.js";
import { counted } from "../format.js";
import { badge, heading, table } from "../parts.js";
import { go, href } from "../routes.js";
import { form } from "./fields.js";

const MOST_BYTES = 5_000_000;
const ACTIONS = { create: ["new", "New"], update: ["changed", "Replaced"], keep: ["unchanged", "Stays as it is"] };
const COLUMNS = [
  ["Crawler", ({ name }) => h("span.name", name)],
  ["Effect", ({ action }) => badge(...ACTIONS[action])],
  ["What differs", ({ keys, cancels_run }) => [keys.join(", "), cancels_run && h("p.error", "Its run is cancelled.")]],
];

export function importView({ signal }) {
  const plan = h("div", { role: "status" });
  const button = h("button.button.primary", "Check");
  let checked = null;

  function show(toml, changes) {
    checked = toml;
    replace(plan, changes && table("What would change", COLUMNS, changes));
    button.textContent = changes ? "Save these crawlers" : "Check";
  }

  async function onchange({ target: { files: [file] } }) {
    const [text] = view.fields;
    if (file?.size > MOST_BYTES) return text.showError("That file is over 5 MB.");
    if (file) text.input.value = await file.text();
    show(null);
  }

  async function save({ toml }) {
    const dry_run = toml !== checked;
    const { items } = await call("POST", "/v1/apply", { toml, dry_run });
    return dry_run ? show(toml, items) : items;
  }

  const view = form({
    label: "Import crawlers", signal, buttons: [button], save,
    content: (add) => [
      h("div.field", h("label", { for: "file" }, "Choose a file"), h("input", { id: "file", type: "file", accept: ".toml", onchange })),
      add([{ key: "toml", label: "Or paste its text", kind: "code", required: true,
        placeholder: '[[crawler]]\nname = "help"\nurls = ["https://example.com/help/"]',
        hint: "A crawler of the same name is replaced, and loses the settings that the file leaves out." }]),
      plan,
    ],
    oninput: () => show(null),
    onsaved: (changes) => {
      toast(`Saved ${counted(changes.filter(({ action }) => action !== "keep").length, "crawler")}.`);
      go(href(""));
    },
  });
  return [
    h("a.back", { href: href("") }, "Crawlers"),
    heading("Import crawlers", "From a TOML file. If one has a mistake, none is saved."),
    view.element,
  ];
}
