"""Turns what a style sheet strikes out into <del>, which both text and Markdown mark."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.processing.text.rewrites.nodes import (
    ancestors,
    attribute,
    names_of,
    neighbours,
    short_text,
    text_after,
    text_before,
)
from crawlerproj.processing.text.rewrites.superscripts import CURRENCY

SELECTOR = "[class*=strike i], [class*=through], [class*=price i], [style*=through i]"

_STYLE = re.compile(r"text-decoration(?:-line)?\s*:[^;]*line-through", re.IGNORECASE)
# A name with a colon, such as hover:line-through, applies only at times.
_NAME_START = r"(?<!\S)(?!(?:\S*-)?(?:no|not|has|with|show)-)(?:[^\s:]*-)?"
_STRUCK = re.compile(rf"{_NAME_START}(?:line-through|strike-?through)(?!\S)")
_FORMER = r"(?:old|was|compare(?:-at)?|previous|before|former|crossed|strike|striked|struck)"
_OLD_PRICE = re.compile(rf"{_NAME_START}(?:{_FORMER}-?price|price-(?:\w+-)?{_FORMER}|strike)\b")
# These also name the price that applies to everyone but members.
_USUAL_PRICE = re.compile(r"\b(?:original|regular|list)-?price\b|price-(?:original|regular)\b")
_SALE_PRICE = re.compile(r"\b(?:sale|special|final|current|now|new|discounted)\b")
_NUMBER = r"\d(?>[.,'\xa0]?\d){0,12}+"
_AMOUNT = re.compile(rf"{CURRENCY}\s?({_NUMBER})|({_NUMBER})\s?{CURRENCY}")


def may_be_struck(names: str) -> bool:
    return any(pattern.search(names) for pattern in (_STRUCK, _OLD_PRICE, _USUAL_PRICE))


def strike_if_styled(tree: LexborHTMLParser, node: LexborNode) -> None:
    if node.tag in ("table", "tbody", "tr", "ul", "ol") or not _is_struck(node):
        return
    struck = tree.create_node("del")
    for child in list(node.iter(include_text=True)):
        struck.insert_child(child, move=True)
    node.insert_child(struck, move=True)
    set_apart(node)


def set_apart(node: LexborNode) -> None:
    """Put spaces around a struck number, which a style sheet keeps from the price beside it."""
    if node.parent and any(map(str.isdigit, short_text(node) or "")):
        if text_before(node, 1) not in " (":
            node.insert_before(" ")
        if text_after(node, 1) not in " ).,;:":
            node.insert_after(" ")


def _is_struck(node: LexborNode) -> bool:
    names = names_of(node)
    if _STYLE.search(attribute(node, "style")) or _STRUCK.search(names):
        return True
    if attribute(node, "data-a-strike") == "true":
        return True
    # Themes also put the current price under such names, so a lower one has to be near.
    own = _amounts(node)
    if len(own) != 1 or node.css_first("del, s, strike"):
        return False
    if _OLD_PRICE.search(names):
        near = list(ancestors(node, 3))
    else:
        near = [other for other in neighbours(node) if _SALE_PRICE.search(names_of(other))]
    others = next(filter(None, (_amounts(other) - own for other in near)), set())
    return bool(others) and 0 < min(others) < min(own)


def _amounts(node: LexborNode) -> set[float]:
    numbers = map("".join, _AMOUNT.findall(short_text(node, 400, 80) or ""))
    return {
        int(re.sub(r"\D", "", number)) / (100 if number[-3:-2] in (".", ",") else 1)
        for number in numbers
    }
