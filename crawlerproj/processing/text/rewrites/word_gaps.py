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

_TAGS = ("span", "a", "time", "small", "strong", "b", "em", "ins", "data")
SELECTOR = f":is({', '.join(_TAGS)}) + :is({', '.join(_TAGS)})"

_BLOCK_CLASSES = frozenset({"block", "d-block", "flex", "d-flex", "badge"})
_BLOCK_STYLE = re.compile(r"display\s*:\s*(?:block|flex|grid)", re.IGNORECASE)
_CENTS = re.compile(r"\b(?:cents?|fraction|decimals?|pence)\b")
_CURRENCY = re.compile(CURRENCY)
_CODE = frozenset({"pre", "code", "kbd", "samp", "tt"})
_FIRST_WIDE_SCRIPT = "\u0e00"  # From Thai on, many scripts have no spaces between words.


def separate(node: LexborNode) -> None:
    """Put a space before the element if it starts a new word right after another element."""
    previous = node.prev
    if previous is not None and previous.is_comment_node:
        previous = previous.prev
    if previous is None or not previous.is_element_node or node.first_child is None:
        return
    left = text_before(node, 3)
    if not left or left[-1].isspace():
        return
    right = text_after(previous, 3)
    if not right or not (right[0].isalnum() or _CURRENCY.match(right)):
        return
    if left[-1].isdigit() and right[0].isdigit():
        if mark_cents(node, in_price=bool(_CENTS.search(names_of(node)))):
            return
    if _are_apart(previous, node, left, right) and not _is_code(node):
        node.insert_before(" ")


def _is_code(node: LexborNode) -> bool:
    return any(outer.tag in _CODE for outer in ancestors(node, 6))


def _are_apart(previous: LexborNode, node: LexborNode, left: str, right: str) -> bool:
    last, first = left[-1], right[0]
    if previous.tag == node.tag == "a":
        return attribute(previous, "href") != attribute(node, "href")
    if _is_block(previous) or _is_block(node):
        return (last.isalnum() or last in ".!?:") and not _is_letter(previous)
    if _is_letter(previous) or max(last, first) >= _FIRST_WIDE_SCRIPT and first.isalnum():
        return False  # This is a drop cap, or a word that is animated letter by letter.
    if first.isupper() and (last.islower() or last.isdigit() or last in ".!?:)%"):
        return True
    # Editors cut words into plain spans at random, but a template names its parts.
    classes = attribute(previous, "class"), attribute(node, "class")
    if not any(classes) and previous.tag == node.tag:
        return last.isalpha() and not first.isalpha() and left.islower()
    if last.isalpha() and first.isalpha():
        return all(classes) and not (attribute(node, "style") or attribute(node, "lang"))
    return last.isalnum() or last in ":%)"


def _is_letter(node: LexborNode) -> bool:
    child = node.first_child
    text = child.text_content if child and not child.next else None
    return text is not None and len(text) == 1 and (text.isalpha() or _has_twin(node))


def _has_twin(node: LexborNode) -> bool:
    after = node.next
    return bool(after and after.is_element_node) and after.attributes == node.attributes


def _is_block(node: LexborNode) -> bool:
    return not _BLOCK_CLASSES.isdisjoint(attribute(node, "class").split()) or bool(
        _BLOCK_STYLE.search(attribute(node, "style"))
    )
