// The fields of each kind of login. `types` names the kinds that have the field.

export const TYPE = {
  key: "type", label: "How do people get in?", kind: "cards", usual: "none",
  choices: {
    none: ["No login", "The site is open to everyone."],
    form: ["Login form", "A page asks for a user name and a password."],
    basic: ["Browser prompt", "The browser itself asks, in a small box (HTTP Basic)."],
    bearer: ["Bearer token", "The site's team gave you a token."],
    headers: ["Headers", "A key or a cookie goes with every request."],
    oauth2: ["OAuth 2", "You have a client id and a client secret."],
  },
};

export const MAIN = [
  { key: "login_url", types: ["form"], label: "Login page", kind: "text", required: true,
    placeholder: "https://example.com/login", hint: "The address at which you log in." },
  { key: "username", types: ["form", "basic"], label: "User name", kind: "text", required: true,
    hint: "Use an account that can only read." },
  { key: "password", types: ["form", "basic"], label: "Password", kind: "secret", required: true },
  { key: "token", types: ["bearer"], label: "Token", kind: "secret", required: true },
  { key: "token_url", types: ["oauth2"], label: "Token URL", kind: "text", required: true,
    placeholder: "https://auth.example.com/oauth/token", hint: "Where tokens are given out. They are renewed by themselves." },
  { key: "client_id", types: ["oauth2"], label: "Client id", kind: "text", required: true },
  { key: "client_secret", types: ["oauth2"], label: "Client secret", kind: "secret", required: true },
  { key: "scope", types: ["oauth2"], label: "Scope", kind: "text", hint: "Only if you were given one." },
];

export const MORE = [
  { key: "browser", types: ["form"], label: "Log in with a browser", kind: "select",
    choices: { "": "If the form needs JavaScript", true: "Always", false: "Never" } },
  { key: "client_auth", types: ["oauth2"], label: "Send the id and the secret", kind: "select",
    choices: { "": "Whichever way works", basic: "In a header (Basic)", body: "In the request's body" } },
  { key: "fields", types: ["form", "oauth2"], label: "Further fields", kind: "lines",
    placeholder: "e.g. tenant=acme", hint: "One name=value on each line, such as a tenant or an audience." },
  { key: "username_field", types: ["form"], label: "Field for the user name", kind: "text",
    hint: "Its name in the page's HTML. Only if the wrong one is filled in." },
  { key: "password_field", types: ["form"], label: "Field for the password", kind: "text",
    hint: "Its name in the page's HTML. Only if the wrong one is filled in." },
  { key: "allow_links", label: "Links that are safe to open", kind: "lines", placeholder: "e.g. /admin/manual/*",
    hint: "With a login, links that seem to change something are left alone, unless they are listed here." },
];

export const header = (number, name, isSaved) => [
  { key: `header-${number}`, label: `Header ${number}`, kind: "text", usual: name, placeholder: "e.g. X-Api-Key" },
  { key: `value-${number}`, label: `Value of header ${number}`, kind: "secret", isSaved },
];

const refusal = (key, message) => Object.assign(new Error(message), { field: `auth.${key}` });

export function formValues(auth) {
  const fields = Object.entries(auth?.fields ?? {}).map((pair) => pair.join("="));
  return { ...auth, fields, browser: String(auth?.browser ?? "") };
}

/** Turns what the form holds into the API's `auth`, with only the keys of the chosen kind. */
export function authOf(values) {
  const { type } = values;
  if (type === "none") return null;
  const own = [...MAIN, ...MORE].filter(({ types }) => types?.includes(type) ?? true);
  const auth = Object.fromEntries(own.map(({ key }) => [key, values[key]]));
  const fields = (auth.fields ?? []).map((line) => {
    const [, name, value] = line.match(/^([^=]+?)\s*=\s*(.*)$/) ?? [];
    if (!name) throw refusal("fields", "Write each line as name=value.");
    return [name, value];
  });
  const headers = new Map();
  for (let number = 1; `header-${number}` in values; number++) {
    const [name, value] = [values[`header-${number}`], values[`value-${number}`]];
    if (headers.has(name)) throw refusal(`header-${number}`, "This header is given twice.");
    if (name) headers.set(name, value ?? null);
    else if (value || (number === 1 && type === "headers" && !values["header-2"])) {
      throw refusal(`header-${number}`, "Give the header's name.");
    }
  }
  return {
    ...auth, type, browser: auth.browser && auth.browser === "true",
    fields: Object.fromEntries(fields), headers: Object.fromEntries(headers),
  };
}

/** Points the server's refusal of a header's value at its field. */
export function atItsField(error, values) {
  const name = error.field?.match(/^auth\.headers\.(.+)/)?.[1];
  const key = Object.keys(values).find((key) => key.startsWith("header-") && name && values[key] === name);
  return key ? refusal(key.replace("header", "value"), error.message.replace(`${error.field}: `, "")) : error;
}
