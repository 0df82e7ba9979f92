"""Removes the names that an icon font draws as pictures."""

import re

from selectolax.lexbor import LexborNode

from crawlerproj.processing.text.rewrites.nodes import (
    ancestors,
    attribute,
    names_of,
    replace,
    short_text,
)

SELECTOR = (
    ":is(i, span):is([class*=icon i], [class*=symbols], [aria-hidden=true]):not(:empty), "
    "[class*=material-], mat-icon, md-icon"
)

_FONT = re.compile(r"material[- ](?:icons?|symbols?)|google[- ]symbols|\b(?:mat|md)-icon\b")
_ICON = re.compile(r"icons?(?!\S)")
_LIGATURE = re.compile(r"[a-z0-9]{1,20}(?:_[a-z0-9]{1,20}){0,6}")
# Alone in a table's cell, these icons are the cell's value.
_SIGNS = {
    **dict.fromkeys(["check", "check_circle", "check_circle_outline", "done"], "✓"),
    **dict.fromkeys(["cancel", "clear", "close"], "✗"),
}


def remove_if_icon(node: LexborNode) -> None:
    """Replace the node by a space if it holds only an icon's name."""
    child = node.first_child
    if child is None or (child.is_element_node and not child.next):
        return
    name = short_text(node, 60, 5) or ""
    if _LIGATURE.fullmatch(name.lower()) and _is_icon(node, name):
        cells = (outer for outer in ancestors(node, 2) if outer.tag == "td")
        is_value = name in _SIGNS and any(short_text(cell) == name for cell in cells)
        replace(node, _SIGNS[name] if is_value else " ")


def _is_icon(node: LexborNode, name: str) -> bool:
    if any(child.is_element_node for child in node.iter()):
        return False
    names = names_of(node)
    if _FONT.search(f"{node.tag} {names} {attribute(node, 'style').lower()}"):
        return True
    # Any other font needs two signs, since a class such as with-icon is also put on labels.
    signs = (
        bool(_ICON.search(names)),
        attribute(node, "aria-hidden") == "true",
        "_" in name,
        node.tag == "i",
    )
    return name.islower() and not name[0].isdigit() and sum(signs) >= 2
