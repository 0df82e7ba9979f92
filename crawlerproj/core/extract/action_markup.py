"""Finds links whose markup shows that they perform an action, whatever their URLs look like."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.links import resolve_links
from crawlerproj.core.policy.action_links import Sign, is_action_label
from crawlerproj.core.policy.logins import LOGOUT_LABEL

_LONGEST_LABEL = 100
_METHOD_ATTRIBUTES = ("data-method", "data-turbo-method", "data-ajax-method")
_WRITING_ATTRIBUTES = frozenset({"data-post", "hx-delete", "hx-patch", "hx-post", "hx-put"})


def action_links_in(tree: LexborHTMLParser, base: str, charset: str) -> dict[str, Sign]:
    """Return the sign for each URL that the page offers as an action."""
    actions: dict[str, Sign] = {}
    titled: set[str] = set()
    for node in tree.css("a[href], area[href]"):
        for url in resolve_links([node.attributes["href"] or ""], base, charset):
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
        "confirm" in name or ("confirm" in value and (name == "class" or "click" in name))
        for name, value in attributes.items()
    ):
        return Sign.CONFIRM
    if any(LOGOUT_LABEL.fullmatch(text) or is_action_label(text, url) for text in _labels(node)):
        return Sign.LABEL
    return None


def _labels(node: LexborNode) -> list[str]:
    """Return what a visitor reads on the link. An icon has its words in attributes."""
    labels = [node.text().strip()]
    for element in node.css("[title], [aria-label], [alt]")[:3]:
        labels += [element.attributes.get(name) or "" for name in ("title", "aria-label", "alt")]
    return [label[:_LONGEST_LABEL] for label in labels if label]
