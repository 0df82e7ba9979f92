// Who is signed in, and which brand an operator is looking at.

import { toast } from "./actions.js";
import { call, get } from "./api.js";
import { shortened } from "./format.js";
import { currentRoute, href } from "./routes.js";

const FOR_ALL_BRANDS = ["brands", "fleet"];

/** If the address names a brand that does not exist, it and `route` are changed to the list of brands. */
export async function identify(route) {
  const { brand } = route.query;
  const own = await call("GET", "/v1/me", undefined, { "X-Brand": "" });
  if (!brand || own.kind !== "operator") return { ...own, askedFor: brand };
  if (own.brands.includes(brand)) return { ...(await get("/v1/me")), askedFor: brand };
  const path = FOR_ALL_BRANDS.includes(route.parts[0]) ? route.parts.join("/") : "brands";
  if (currentRoute().query.brand === brand) history.replaceState(null, "", href(path, { brand: null }));
  Object.assign(route, currentRoute());
  toast(`There is no brand named “${shortened(brand, 64)}”. Choose one from the list.`, "bad");
  return own;
}
