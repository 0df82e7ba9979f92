// The server's own page of the link graph, in a frame that never has the console's origin.

import { signedLink } from "../api.js";
import { h } from "../dom.js";
import { chips, later, loading } from "../parts.js";
import { crawlerHref } from "../routes.js";

async function frame(name, sites) {
  const src = await signedLink(name, "graph", { format: "html", inline: true, sites });
  const waiting = loading();
  return h("div.graph", waiting, h("iframe", {
    title: `Link graph of ${name}`,
    sandbox: "allow-scripts allow-popups",
    onload: () => waiting.remove(),
    src,
  }));
}

export async function graphTab({ name, query }) {
  const sites = Boolean(query.sites);
  return h("div.stack",
    h("div.row", chips("Nodes", [
      { text: "By page", href: crawlerHref(name, "graph"), current: !sites },
      { text: "By site", href: crawlerHref(name, "graph", { sites: true }), current: sites },
    ]), h("a", { href: crawlerHref(name, "plan") }, "The next run's plan")),
    h("div.card.flush", later(() => frame(name, sites))));
}
