"""Reads what a page's head says about its content."""

from dataclasses import dataclass

from selectolax.lexbor import LexborHTMLParser

_LONGEST = 500
_TYPES = {"website": 1, "product.group": 2, "product": 3, "og:product": 3, "article": 4}


@dataclass(frozen=True, slots=True)
class Head:
    title: str  # This is in lower case.
    description: str
    type_code: int
    path: str | None  # This is the path of the page's canonical URL.


def head_of(tree: LexborHTMLParser) -> Head:
    found: dict[str, str] = {}
    if head := tree.head:
        for node in head.css("meta[name=description], meta[property^='og:'], link[rel=canonical]"):
            attributes = node.attributes
            name = attributes.get("property") or attributes.get("name") or "canonical"
            value = attributes.get("content") or attributes.get("href") or ""
            found.setdefault(name, value[:_LONGEST])
    title = tree.css_first("title")
    url = found.get("canonical") or found.get("og:url")
    return Head(
        " ".join(title.text()[:_LONGEST].lower().split()) if title else "",
        f"{found.get('description', '')} {found.get('og:description', '')}",
        _TYPES.get(found.get("og:type", ""), 0),
        url.rpartition("//")[2].partition("/")[2].strip("/") if url else None,
    )
