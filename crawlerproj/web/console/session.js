// Where the token is kept. It is never a cookie, so no other site can make a request with it.

const KEY = "crawlerproj.token";

export const token = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function forgetToken() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

export function keepToken(value, { lasting = false } = {}) {
  forgetToken();
  (lasting ? localStorage : sessionStorage).setItem(KEY, value);
}

export function takeTokenFromAddress() {
  if (!location.hash.startsWith("#token=")) return false;
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  history.replaceState(null, "", "#/");
  sessionStorage.setItem(KEY, given);
  return true;
}
