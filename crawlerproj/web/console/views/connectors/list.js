// A crawler's connectors, and the way to the editor of each.

import { actionButton, confirmed, toast } from "../../actions.js";
import { ApiError } from "../../api.js";
import { h } from "../../dom.js";
import { empty, table } from "../../parts.js";
import { crawlerHref, go, reload } from "../../routes.js";
import { saveCrawler } from "../../saving.js";
import { connectorEditor } from "./editor.js";
import { pageChooser } from "./page-chooser.js";

const WHAT_IT_IS = "A connector turns pages into records, such as stores or products. You make one by clicking values on a page.";

function connectorList({ crawler, name }) {
  const connectors = crawler.connector ?? [];
  const add = h("a.button.primary", { href: crawlerHref(name, "connectors/new") }, "New connector");
  if (!connectors.length) return h("div.card", empty("No connectors yet", WHAT_IT_IS, add));
  const labelOf = (connector) => connector.name ?? connector.type;
  const address = (connector) => crawlerHref(name, `connectors/${connectors.indexOf(connector)}`);

  async function remove(connector) {
    const agreed = await confirmed({
      question: `Delete the connector ${labelOf(connector)}?`,
      consequence: "The records that only it makes are removed too. The stored pages stay.",
      yes: "Delete",
      no: "Keep it",
    });
    if (!agreed || !(await saveCrawler(crawler, { connector: connectors.filter((each) => each !== connector) }))) return;
    toast("The connector is deleted.");
    reload();
  }

  return h("div.stack",
    h("div.row", h("p.muted", WHAT_IT_IS), add),
    h("div.card.flush", table("Connectors", [
      ["Connector", (each) => h("a.name", { href: address(each) }, labelOf(each))],
      ["Pages", (each) => [each.pages.join(", "), h("p.muted", each.each ? "Several records on a page" : "One record for each page")]],
      ["Fields", (each) => Object.keys(each.fields).join(", ")],
      ["Actions", (each) => h("div.buttons",
        h("a.button", { href: address(each), "aria-label": `Edit ${labelOf(each)}` }, "Edit"),
        h("a.button", { href: crawlerHref(name, "entities", { type: each.type }), "aria-label": `Records of ${labelOf(each)}` }, "Records"),
        actionButton("Delete", () => remove(each), { class: "risky", "aria-label": `Delete ${labelOf(each)}` }))],
    ], connectors)));
}

export async function connectorsTab(context) {
  const { crawler, name, query, parts: [, , , which] } = context;
  if (crawler.spider) {
    return h("div.card", empty("This crawler's connectors are set in its code", "It runs a spider of its own, so it cannot be changed here."));
  }
  if (which === undefined) return connectorList(context);
  if (which === "new" && query.url) return connectorEditor(context, null);
  if (which === "new") {
    const onchoose = (url, pages) => go(crawlerHref(name, "connectors/new", { url, pages: pages?.join(" ") }));
    return h("section.card", h("h2", "Which pages have the records?"), await pageChooser(name, onchoose, { withGroups: true }));
  }
  if (!/^\d+$/.test(which) || !crawler.connector?.[which]) throw new ApiError(404, "This crawler has no such connector.");
  return connectorEditor(context, Number(which));
}
