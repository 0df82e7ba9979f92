// The ways from other screens into the connector editor.

import { h } from "../../dom.js";
import { crawlerHref } from "../../routes.js";

/** Links to the connector that `fits`, or to the list if several do. `query` may name a `field` to mend and a `url` to show. */
export function connectorLink({ name, spider, connector = [] }, fits, label, { look, ...query } = {}) {
  const found = connector.filter(fits);
  if (spider || !found.length) return null;
  const href = found.length > 1 ? crawlerHref(name, "connectors") : crawlerHref(name, `connectors/${connector.indexOf(found[0])}`, query);
  return h("a.button", { href, class: look }, label);
}
