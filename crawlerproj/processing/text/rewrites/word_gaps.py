"""Puts a space between inline elements that only a style sheet sets apart."""

import re

from selectolax.lexbor import LexborNode

from crawlerproj.processing.text.rewrites.nodes import (
    ancestors,
    attribute,
    names_of,
    text_after,
    text_before,
)
from crawlerproj.processing.text.rewrites.superscripts import CURRENCY, mark_cents

_TAGS = ":is(span, a, time, small, strong, b, em, ins)"
SELECTOR = f"{_TAGS} + {_TAGS}:not(:empty), span:is([class*=cents], [class*=decimal], .block)"

_BLOCK_CLASSES = frozenset({"block", "d-block", "flex", "d-flex", "badge"})
_BLOCK_STYLE = re.compile(r"display\s*:\s*(?:block|flex|grid)", re.IGNORECASE)
_CENTS = re.compile(r"\b(?:cents?|fraction|decimals?|pence)\b")
_CURRENCY = re.compile(CURRENCY)
# Word, Google Docs and PDF converters cut words and numbers into spans with such classes.
_FROM_AN_EDITOR = re.compile(r"TextRun|^(?>[a-zA-Z]{1,2}\d++ ?)++$")
_CODE = frozenset({"pre", "code", "kbd", "samp", "tt"})


def separate(node: LexborNode) -> None:
    """Put a space before the element if it starts a new word right after other text."""
    previous = node.prev
    if previous is not None and previous.is_comment_node:
        previous = previous.prev
    if previous is None or (previous.text_content or "")[-1:].isspace():
        return
    last = text_before(node, 1)
    if not (last.isalnum() or last in (":", "%", ")", ".", "!", "?")):
        return
    right = text_after(previous, 3)
    if not (right[:1].isalnum() or _CURRENCY.match(right)):
        return
    if last.isdigit() and mark_cents(node, in_price=bool(_CENTS.search(names_of(node)))):
        return
    if _are_apart(previous, node, last, right[0]) and not _is_code(node):
        node.insert_before(" ")


def _are_apart(previous: LexborNode, node: LexborNode, last: str, first: str) -> bool:
    if not previous.is_element_node:
        return _is_block(node)
    if previous.tag == node.tag == "a":
        return attribute(previous, "href") != attribute(node, "href")
    if _is_letter(previous) or (last == "." and first.isdigit()):
        return False  # This is a drop cap, a word that is animated letter by letter, or a price.
    if _is_block(previous) or _is_block(node):
        return True
    if last == ".":
        return False
    if last.isalpha() and first.isalpha():
        # A name in two colours is still one word.
        return last.islower() and first.isupper() and "style" not in node.attrs
    if last.isdigit() and first.isdigit():
        return _role(previous) != _role(node)
    return first.isupper() or not first.isalnum() or _role(previous) != _role(node)


def _role(node: LexborNode) -> str:
    """Return what a template calls the element, or "" if it is mere formatting."""
    classes = attribute(node, "class")
    if classes and not _FROM_AN_EDITOR.search(classes):
        return classes
    return node.tag if node.tag in ("a", "time", "small", "ins") else ""


def _is_code(node: LexborNode) -> bool:
    return any(outer.tag in _CODE for outer in ancestors(node, 6))


def _is_letter(node: LexborNode) -> bool:
    child = node.first_child
    text = (child.text_content if child and not child.next else None) or ""
    return len(text) == 1 and text.isalpha()


def _is_block(node: LexborNode) -> bool:
    return not _BLOCK_CLASSES.isdisjoint(attribute(node, "class").split()) or bool(
        _BLOCK_STYLE.search(attribute(node, "style"))
    )
