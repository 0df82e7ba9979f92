"""Turns what a style sheet strikes out into <del>, which both text and Markdown mark."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.processing.text.rewrites.nodes import (
    ancestors,
    attribute,
    neighbours,
    short_text,
    spelled,
    text_after,
    text_before,
)

SELECTOR = "[class*=strike i], [class*=through], [class*=price i], [data-a-strike]"

_STYLE = re.compile(r"text-decoration(?:-line)?\s*:[^;]*line-through", re.IGNORECASE)
# A name with a colon, such as hover:line-through, applies only at times.
_STRUCK = re.compile(
    r"(?<!\S)(?!(?:\S*-)?(?:no|not|has|with)-)(?:[^\s:]*-)?(?:line-through|strike-?through)(?!\S)"
)
_FORMER = r"(?:old|was|compare(?:-at)?|previous|before|former|crossed|strike|striked|struck)"
_OLD_PRICE = re.compile(
    rf"(?<!\S)(?!(?:\S*-)?(?:no|not|has|with|show)-)\S*?(?:\b{_FORMER}-?price|price-(?:\w+-)?{_FORMER})\b"
    r"|(?<!\S)strike(?!\S)"
)
# These also name the only price of a product that is not on sale.
_USUAL_PRICE = re.compile(r"\b(?:original|regular|list)-?price\b|price-(?:original|regular)\b")
_NUMBER = re.compile(r"\d(?:[.,' \xa0]?\d)*+")


def may_be_struck(names: str) -> bool:
    return any(pattern.search(names) for pattern in (_STRUCK, _OLD_PRICE, _USUAL_PRICE))


def strike_if_styled(tree: LexborHTMLParser, node: LexborNode) -> None:
    if node.tag in ("table", "tbody", "tr", "ul", "ol"):
        for part in list(node.iter()) if _is_struck(node) and short_text(node, 500, 100) else []:
            if part.tag in ("td", "th", "li"):
                _strike(tree, part)
    elif _is_struck(node):
        _strike(tree, node)


def set_apart(node: LexborNode) -> None:
    """Put spaces around a struck number, which a style sheet keeps from the price beside it."""
    if node.parent and _NUMBER.search(short_text(node) or ""):
        if text_before(node, 1) not in " (":
            node.insert_before(" ")
        if text_after(node, 1) not in " ).,;:":
            node.insert_after(" ")


def _is_struck(node: LexborNode) -> bool:
    names = spelled(attribute(node, "class"))
    if _STYLE.search(attribute(node, "style")) or _STRUCK.search(names):
        return True
    if attribute(node, "data-a-strike") == "true":
        return True
    price = _only_number(node)
    if price is None or node.css_first("del, s, strike"):
        return False
    if _OLD_PRICE.search(names):
        # Some themes put the only price in the element that would hold the old one.
        around = (short_text(outer, 300, 60) for outer in ancestors(node, 3))
        return any(text is None or len(set(_NUMBER.findall(text))) > 1 for text in around)
    return bool(_USUAL_PRICE.search(names)) and any(
        re.search(r"\b(?:sale|special|final|current|now|new|discounted)\b", spelled(classes))
        and 0 < (_only_number(other) or 0) < price
        for other in neighbours(node)
        if "price" in (classes := attribute(other, "class")).lower()
    )


def _only_number(node: LexborNode) -> float | None:
    numbers = set(_NUMBER.findall(short_text(node, 60) or ""))
    if len(numbers) != 1:
        return None
    cents = re.search(r"[.,]\d\d$", number := numbers.pop())
    return int(re.sub(r"\D", "", number)) / (100 if cents else 1)


def _strike(tree: LexborHTMLParser, node: LexborNode) -> None:
    children = list(node.iter(include_text=True))
    struck = tree.create_node("del")
    for child in children:
        struck.insert_child(child, move=True)
    node.insert_child(struck, move=True)
    set_apart(node)
