"""Finds a page's login form, and fills it as a browser would."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from selectolax.lexbor import LexborNode

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.html_tree import base_of, parse
from crawlerproj.core.extract.visible_text import visible_text
from crawlerproj.core.policy.urls import resolve

_PASSWORD = re.compile(rb"type\s*=\s*[\"']?password", re.IGNORECASE)
_TEXT_INPUTS = ("text", "email", "tel")
_UNSENT = ("button", "reset", "file", "image")


@dataclass(frozen=True, slots=True)
class LoginForm:
    action: str
    is_post: bool
    charset: str
    username_field: str | None
    password_field: str
    fields: list[tuple[str, str]]
    page_words: int
    has_method: bool

    @property
    def signature(self) -> str:
        return f"{self.username_field} {self.password_field}"

    def filled(self, username: str, password: str, more: Mapping[str, str]) -> tuple[str, bytes]:
        """Return the URL to request and the body to send. The body is empty for a GET."""
        given = {**more, self.password_field: password}
        if self.username_field:
            given[self.username_field] = username
        pairs = [(name, given.get(name, value)) for name, value in self.fields]
        pairs += [pair for pair in given.items() if pair[0] not in dict(self.fields)]
        query = urlencode(pairs, encoding=self.charset, errors="xmlcharrefreplace")
        if self.is_post:
            return self.action, query.encode()
        return f"{self.action.partition('?')[0]}?{query}", b""


def login_form(
    body: bytes,
    url: str,
    content_type: str | None,
    username_field: str | None = None,
    password_field: str | None = None,
) -> LoginForm | None:
    """Return the page's login form, or None if it has none.

    Forms that sign up or change a password have more fields, so the form with the fewest wins.
    """
    if not _PASSWORD.search(body):
        return None
    utf8, charset = as_utf8(body, content_type)
    tree = parse(utf8)
    found = []
    for form in tree.css("form")[:50]:
        controls = _controls(form)
        passwords = [_name(node) for node in controls if _type(node) == "password"]
        if password_field in passwords or (len(passwords) == 1 and not password_field):
            found.append((sum(_type(node) in _TEXT_INPUTS for node in controls), form, controls))
    if not found:
        return None
    _, form, controls = min(found, key=lambda entry: entry[0] or 2)
    password_field = password_field or next(_name(n) for n in controls if _type(n) == "password")
    action = (form.attributes.get("action") or "").strip()
    return LoginForm(
        (action and resolve(action, base_of(tree, url))) or url,
        # A form with no method is sent by a script, which would not put the password in a URL.
        (form.attributes.get("method") or "").strip().lower() != "get",
        "utf-8" if charset.startswith("utf") else charset,
        username_field or _username_among(controls, password_field),
        password_field,
        _values(controls),
        len(visible_text(tree).split()),
        "method" in form.attributes,
    )


def screen_signature(html: bytes) -> tuple[str, int]:
    """Return a rendered page's inputs, which may have no form or name, and its word count."""
    tree = parse(html)
    for hidden in tree.css("[hidden], [style*='display: none'], [style*='display:none']")[::-1]:
        hidden.decompose()
    inputs = [node for node in tree.css("input") if _type(node) in (*_TEXT_INPUTS, "password")]
    marks = [(_type(node), _name(node) or node.attributes.get("placeholder")) for node in inputs]
    return " ".join(f"{kind}:{name}" for kind, name in marks)[:500], len(visible_text(tree).split())


def _controls(form: LexborNode) -> list[LexborNode]:
    nodes = form.css("input, select, textarea, button")
    if not nodes and form.parent:  # The parser empties a form that stands between table rows.
        nodes = form.parent.css("input, select, textarea, button")
    return [node for node in nodes if _name(node) and "disabled" not in node.attributes]


def _name(node: LexborNode) -> str:
    return node.attributes.get("name") or ""


def _type(node: LexborNode) -> str:
    usual = {"input": "text", "button": "submit"}.get(node.tag or "")
    return (node.attributes.get("type") or usual).lower() if usual else node.tag or ""


def _username_among(controls: list[LexborNode], password_field: str) -> str | None:
    typed = [node for node in controls if _type(node) in _TEXT_INPUTS]
    marked = [node for node in typed if "username" in (node.attributes.get("autocomplete") or "")]
    names = [_name(node) for node in controls]
    before = [node for node in typed if names.index(_name(node)) < names.index(password_field)]
    named_like_user = [
        node for node in before if re.search("user|mail|login", _name(node), re.IGNORECASE)
    ]
    return next(map(_name, marked or named_like_user or before[::-1] or typed), None)


def _values(controls: list[LexborNode]) -> list[tuple[str, str]]:
    pairs, clicked = [], False
    for node in controls:
        kind, value = _type(node), node.attributes.get("value") or ""
        if kind in ("checkbox", "radio"):
            if "checked" not in node.attributes:
                continue
            value = value or "on"
        elif kind == "select":
            if not (option := node.css_first("option[selected]") or node.css_first("option")):
                continue
            value = option.attributes.get("value", option.text(strip=True)) or ""
        elif kind == "textarea":
            value = node.text()
        elif kind in _UNSENT or (kind == "submit" and clicked):
            continue
        clicked = clicked or kind == "submit"
        pairs.append((_name(node), value))
    return pairs
