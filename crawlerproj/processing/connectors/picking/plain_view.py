"""Writes a page as plain HTML that can only be looked at, with each node's name on it.

Nothing is copied from the page but escaped text, tags from a fixed list, and the sizes of cells.
The page's own styles are left out: without its style sheets and images they hide or garble it.
"""

import re
from collections.abc import Iterator
from html import escape

from lxml import etree

from crawlerproj.core.extract.visible_text import HIDDEN_TAGS, INLINE
from crawlerproj.processing.connectors.picking.nodes import Element, Node, NumberedPage, pieces_of

_KEPT = frozenset(
    {
        "a", "address", "article", "aside", "b", "blockquote", "caption", "code", "dd", "del",
        "dl", "dt", "em", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "header", "i", "li", "main",
        "nav", "ol", "p", "pre", "s", "section", "small", "strong", "sub", "sup", "table", "tbody",
        "td", "tfoot", "th", "thead", "tr", "ul",
    }
)  # fmt: skip
_REPLACED = {"summary": "h4", "legend": "h4", "button": "span", "picture": "span", "strike": "s"}
_LEFT_OUT = (HIDDEN_TAGS - {"noscript"}) | {"head", "colgroup", "noembed", "noframes"}
# An element without text is shown by its kind, and the first of these attributes that it has.
_PLACEHOLDERS = {
    "img": ("Image", "alt", "src", "data-src"),
    "iframe": ("Embedded page", "title", "src"),
    "meta": ("Hidden value", "content"),
    "input": ("Form value", "value"),
    "a": ("Link", "aria-label", "title", "href"),
}
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)


def plain_view(page: NumberedPage) -> str:
    """Return the markup of the page's body, followed by its title and meta tags."""
    body = page.root.find("body")
    details = [
        f"<dt>{escape(each.get('property') or each.get('name') or 'title')}</dt>"
        f'<dd data-n="{page.name_of(Node(each))}" data-value>{escape(text[:300])}</dd>'
        for each in page.root.xpath("head/title | head/meta[@name or @property]")
        if (text := (each.get("content") or each.text or "").strip())
    ]
    shown = "" if body is None else "".join(_markup(page, body))
    return f"{shown}<hr><h4>What the page tells search engines</h4><dl>{''.join(details)}</dl>"


def _markup(page: NumberedPage, body: Element) -> Iterator[str]:
    pending: list[str | Element] = [body]
    while pending:
        if isinstance(element := pending.pop(), str):
            yield element
        elif element.tag in ("br", "hr"):
            yield f"<{element.tag}>"
        elif label := _placeholder(element):
            name = page.name_of(Node(element))
            yield f'<span class="placeholder" data-n="{name}" data-value>{escape(label)}</span>'
        elif isinstance(element.tag, str) and element.tag not in _LEFT_OUT:
            tag = element.tag if element.tag in _KEPT else _REPLACED.get(element.tag)
            tag = tag or ("span" if element.tag in INLINE else "div")
            yield f"<{tag} {_attributes(page, element)}>"
            pending += [f"</{tag}>", *reversed(_content(page, element))]


def _attributes(page: NumberedPage, element: Element) -> str:
    written = [f'data-n="{page.name_of(Node(element))}"']
    for name in ("colspan", "rowspan"):
        if re.fullmatch("[0-9]{1,2}", element.get(name, "")):
            written.append(f'{name}="{element.get(name)}"')
    if element.get("hidden") is not None or _HIDDEN.search(element.get("style", "")):
        written.append('class="concealed"')
    if not _has_children(element) and "".join(pieces_of(element)).strip():
        written.append("data-value")
    return " ".join(written)


def _content(page: NumberedPage, element: Element) -> list[str | Element]:
    content: list[str | Element] = []
    is_mixed = _has_children(element)
    for piece, (text, child) in enumerate(zip(pieces_of(element), [*element, ""], strict=True)):
        if is_mixed and text.strip():
            name = page.name_of(Node(element, piece))
            content += [f'<span data-n="{name}" data-value>{escape(text)}</span>', child]
        else:
            content += [escape(text), child]
    return content


def _has_children(element: Element) -> bool:
    return next(element.iterchildren(etree.Element), None) is not None


def _placeholder(element: Element) -> str | None:
    if element.tag not in _PLACEHOLDERS or element.get("type") == "password":
        return None
    if element.tag == "a" and (Node(element).text or element.find(".//img") is not None):
        return None
    kind, *names = _PLACEHOLDERS[element.tag]
    values = (element.get(name, "").strip() for name in names)
    value = next((value for value in values if value and not value.startswith("data:")), "")
    if element.tag == "img" and not element.get("alt", "").strip():
        value = value.partition("?")[0].rpartition("/")[2]
    return f"{kind}: {value[:40]}" if value else None
