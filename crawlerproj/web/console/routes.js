// The address after "#" says everything that a view shows, so any view can be bookmarked.

export function queryString(values) {
  const given = Object.entries(values).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export function currentRoute() {
  const [path, ...rest] = location.hash.slice(1).split("?");
  const query = Object.fromEntries(new URLSearchParams(rest.join("?")));
  return { parts: path.split("/").filter(Boolean), query };
}

/** An operator stays with the brand that they are looking at. */
export function href(path, query = {}) {
  return `#/${path}${queryString({ brand: currentRoute().query.brand, ...query })}`;
}

export const crawlerHref = (name, tab, query) => href(`crawlers/${name}${tab ? `/${tab}` : ""}`, query);
export const reload = () => dispatchEvent(new Event("hashchange"));

export function go(address) {
  if (address === location.hash) reload();
  else location.hash = address;
}
