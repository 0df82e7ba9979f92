"""The script that finds a login's inputs and its button, with or without a <form> around them."""

# It takes the names that the owner gave, and returns the page's controls as they are now.
CONTROLS = r"""([nameField, passwordField]) => {
  const all = (root, selector) => [...root.querySelectorAll("*")].flatMap((element) => [
    ...(element.matches(selector) ? [element] : []),
    ...(element.shadowRoot ? all(element.shadowRoot, selector) : []),
  ]);
  const parentOf = (element) => element.parentElement ?? element.getRootNode().host;
  const isShown = (element) => {
    const { width, height, right } = element.getBoundingClientRect();
    return width > 2 && height > 2 && right > 0 && !element.closest("[aria-hidden=true], [inert]")
      && element.checkVisibility({ visibilityProperty: true });
  };
  const wordsOf = (input) => [input.type, input.name, input.id, input.placeholder, input.ariaLabel,
    input.getAttribute("autocomplete"), input.labels?.[0]?.innerText].join(" ");
  const isNamed = (name) => (input) => input.name === name || input.id === name;
  const everyInput = all(document, "input, select, textarea");
  const inputs = everyInput.filter((input) => isShown(input) && !input.disabled && !input.readOnly);

  const passwords = inputs.filter(({ type }) => type === "password");
  const isAlone = (one) => !passwords.some((two) => two !== one && two.form === one.form);
  const password = passwordField ? inputs.find(isNamed(passwordField))
    : passwords.find((input) => input.autocomplete === "current-password")
      ?? passwords.find(isAlone) ?? passwords[0];

  const isAside = (input) => /search/i.test(wordsOf(input))
    || (!password && (input.closest("footer")
      || /newsletter|subscri/i.test(wordsOf(input) + input.form?.innerText)));
  const typed = inputs.filter((input) => ["text", "email", "tel"].includes(input.type)
    && input !== password && !isAside(input) && (!password?.form || input.form === password.form));
  const before = typed.filter((input) => inputs.indexOf(input) < inputs.indexOf(password));
  const isForAName = (input) => /user|mail|log-?in|account|identifi/i.test(wordsOf(input));
  const name = nameField ? inputs.find(isNamed(nameField))
    : typed.find((input) => input.autocomplete.includes("username"))
      ?? (password ? before.findLast(isForAName) ?? before.at(-1) : typed.find(isForAName));

  function button() {
    const labelOf = (button) => button.innerText || button.value || button.ariaLabel || "";
    const leadsAway = /show|hide|forgot|reset|back|cancel|change|sign.?up|regist|create|with |sso/i;
    const goesOn = /log.?[io]n|sign.?in|next|continue|submit/i;
    const input = password ?? name;
    const submits = (button) => button.form && button.getAttribute("type") === "submit";
    for (let box = input; box && box !== input.form; ) {
      box = parentOf(box);
      const buttons = box ? all(box, "button, [type=submit], [type=button], [role=button]")
        .filter((button) => isShown(button) && !leadsAway.test(labelOf(button))) : [];
      const found = buttons.find((button) => goesOn.test(labelOf(button))) ?? buttons.find(submits)
        ?? (input.form ? null : buttons.findLast((button) => button.innerText || button.value));
      if (found) return found;
    }
  }

  function set(name, value) {
    const named = everyInput.filter(isNamed(name));
    const input = named.find((one) => one.type !== "radio" || one.value === value);
    if (!input) return false;
    if (["checkbox", "radio"].includes(input.type)) return input.checked || input.click() || true;
    // Frameworks replace the element's own setter, and would then see no change.
    Object.getOwnPropertyDescriptor(Object.getPrototypeOf(input), "value").set.call(input, value);
    for (const kind of ["input", "change"]) input.dispatchEvent(new Event(kind, { bubbles: true }));
    return true;
  }

  const asksCode = !password
    && inputs.some((input) => /one-time-code|\b(t?otp|2fa|mfa)\b/i.test(wordsOf(input)));
  const text = (document.body?.innerText ?? "").slice(0, 20000).toWellFormed();
  const isLoaded = document.readyState === "complete";
  return { name, password, button, set, seen: [isLoaded, !!name, !!password, asksCode, text] };
}"""
