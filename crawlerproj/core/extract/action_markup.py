"""Finds links whose markup shows that they perform an action, whatever their URLs look like."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.links import resolve_links
from crawlerproj.core.policy.action_links import Sign, is_action_label
from crawlerproj.core.policy.action_words import word_set, words_of
from crawlerproj.core.policy.hash_routes import route_in
from crawlerproj.core.policy.logins import LOGOUT_LABEL

_LONGEST_LABEL = 100
_METHOD_ATTRIBUTES = ("data-method", "data-turbo-method", "data-ajax-method")
_WRITING_ATTRIBUTES = frozenset({"data-post", "hx-delete", "hx-patch", "hx-post", "hx-put"})
# The class status-confirmed describes a state, and asks for nothing.
_CONFIRM = re.compile(r"confirm(?!ed)")
_ICON_CHARACTERS = frozenset("\N{WASTEBASKET}\N{CROSS MARK}\N{MULTIPLICATION SIGN}✕✖✗✘")
_ICON_NAMES = word_set("bin del delete destroy logout remove signout trash trashcan")
_ICON_ATTRIBUTES = ("class", "data-feather", "data-icon", "data-lucide", "icon", "name")
_MOST_ICON_ELEMENTS = 5
_MOST_ICON_WORDS = 4  # A file with a longer name is the picture of an article.


def action_links_in(
    tree: LexborHTMLParser, base: str, charset: str, *, with_routes: bool = False
) -> dict[str, Sign]:
    """Return the sign for each URL that the page offers as an action."""
    actions: dict[str, Sign] = {}
    titled: set[str] = set()
    for node in tree.css("a[href], area[href]"):
        href = node.attributes["href"] or ""
        for document in resolve_links([href], base, charset):
            url = document + route_in(href) if with_routes else document
            if sign := _sign_of(node, url):
                actions.setdefault(url, sign)
            elif node.text(strip=True):
                titled.add(url)
    # "Show" and "Destroy" share a URL in a REST application, and "Cancel" often just leads back.
    return {u: sign for u, sign in actions.items() if sign is Sign.CONFIRM or u not in titled}


def _sign_of(node: LexborNode, url: str) -> Sign | None:
    attributes = {name: (value or "").lower() for name, value in node.attributes.items()}
    if not _WRITING_ATTRIBUTES.isdisjoint(attributes) or any(
        attributes.get(name, "") not in ("", "get") for name in _METHOD_ATTRIBUTES
    ):
        return Sign.METHOD
    if any(
        _CONFIRM.search(name) or ((name == "class" or "click" in name) and _CONFIRM.search(value))
        for name, value in attributes.items()
    ):
        return Sign.CONFIRM
    if any(LOGOUT_LABEL.fullmatch(text) or is_action_label(text, url) for text in _labels(node)):
        return Sign.LABEL
    return Sign.LABEL if _shows_only_a_delete_icon(node) else None


def _shows_only_a_delete_icon(link: LexborNode) -> bool:
    text = link.text(strip=True)
    if any(map(str.isalnum, text)):
        return False
    names: list[str] = []
    for element in link.css("*")[:_MOST_ICON_ELEMENTS]:
        attributes = element.attributes
        names += " ".join(attributes.get(name) or "" for name in _ICON_ATTRIBUTES).split()
        if element.tag in ("img", "use"):
            source = attributes.get("src") or attributes.get("href") or attributes.get("xlink:href")
            names.append((source or "").rpartition("/")[2])
    return text[:1] in _ICON_CHARACTERS or any(
        len(words) <= _MOST_ICON_WORDS and not _ICON_NAMES.isdisjoint(words)
        for words in map(words_of, names)
    )


def _labels(node: LexborNode) -> list[str]:
    """Return what a visitor reads on the link. An icon has its words in attributes."""
    labels = [node.text().strip()]
    for element in node.css("[title], [aria-label], [alt]")[:3]:
        labels += [element.attributes.get(name) or "" for name in ("title", "aria-label", "alt")]
    return [label[:_LONGEST_LABEL] for label in labels if label]
