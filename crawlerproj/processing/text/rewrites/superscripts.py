"""Keeps raised and lowered text from changing the number or the word before it."""

import re

from selectolax.lexbor import LexborNode

from crawlerproj.processing.text.rewrites.formulas import grouped
from crawlerproj.processing.text.rewrites.nodes import (
    ancestors,
    attribute,
    names_of,
    short_text,
    text_after,
    text_before,
)

CURRENCY = r"(?:[$¢£¥\u20a0-\u20bf]|\b(?:USD|EUR|GBP|CHF|CAD|AUD|SEK|NOK|DKK|PLN|kr|zł|Kč|Rs)\b)"

_AMOUNT = re.compile(rf"{CURRENCY}\s*+\d[\d.,'\s]*+$")
_CURRENCY_FIRST = re.compile(rf"\s*+{CURRENCY}")
_BARE_PRICE = re.compile(r"[\d.,]++")
_DOTTED_THOUSANDS = re.compile(r"\d\.\d{3}$")
# These endings of ordinals and abbreviations are raised by custom, and belong to their word.
_ENDING = re.compile(r"st|nd|rd|th|[eè]re?s?|i?[eè]mes?|res?|es?|[oa]s?|[ºª]|de|ste|mes?|lles?|r")
_SLASHES = ("/", "\u2044", "\u2215")
_SIGNS = ("-", "+", "\u2212", "\u2013")
_STARTS_A_WORD = re.compile(r"\d|[^\W\d]{3}")


def mark_superscript(node: LexborNode) -> None:
    text = short_text(node, 40)
    if not text or not (text[0].isalnum() or (text[0] in _SIGNS and text[1:2].isalnum())):
        return
    before, after = text_before(node), text_after(node)
    if text[-1].isalnum() and _STARTS_A_WORD.match(after):
        node.insert_after(" ")
    if not before or before[-1].isspace() or mark_cents(node):
        return
    if after.startswith(_SLASHES) and after[1:2].isdigit() and text.isdigit():
        node.insert_before(" ")
    elif _is_ending(text, before) or (before[-1] in ".," and _is_cents(node, before[:-1])):
        return
    elif grouped(text) == text or "," in text or node.css_first("a"):
        node.insert_before("^")
    else:
        node.insert_before("^(")
        node.insert_child(")")


def mark_subscript(node: LexborNode) -> None:
    """Set a subscript apart only between digits, so that H2O stays one word."""
    text = short_text(node, 40)
    if text and text[0].isdigit() and text_before(node, 1).isdigit() and not mark_cents(node):
        node.insert_before("_")


def mark_cents(node: LexborNode, *, in_price: bool = False) -> bool:
    """Put a decimal point before the node if it holds a price's cents. Return whether it does."""
    before = text_before(node)
    if not _is_cents(node, before, in_price=in_price):
        return False
    node.insert_before("," if _DOTTED_THOUSANDS.search(before) else ".")
    return True


def _is_cents(node: LexborNode, before: str, *, in_price: bool = False) -> bool:
    text = short_text(node, 2) or ""
    if not (len(text) == 2 and text.isdigit() and before[-1:].isdigit()):
        return False
    if node.css_first("a") or any(each.tag == "a" and not node.prev for each in ancestors(node, 1)):
        return False  # A link is a footnote mark.
    if re.search(r"[.,]\d\d$", before):
        return False
    in_price = in_price or any(
        "price" in f"{names_of(outer)} {attribute(outer, 'itemprop')}"
        and _BARE_PRICE.fullmatch(short_text(outer) or "")
        for outer in ancestors(node, 2)
    )
    return in_price or bool(_AMOUNT.search(before) or _CURRENCY_FIRST.match(text_after(node)))


def _is_ending(text: str, before: str) -> bool:
    if len(text) == 1 and not before[-1].isdigit():
        # After a word, one letter is more often a footnote mark. "XIXe" and "no" are exceptions.
        return bool(re.search(r"\b(?:[IVX]+e|[Nn]o|[DM]r)$", before + text))
    return bool(_ENDING.fullmatch(text.lower()))
