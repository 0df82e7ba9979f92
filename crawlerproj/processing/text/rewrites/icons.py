"""Removes the names that an icon font draws as pictures."""

import re

from selectolax.lexbor import LexborNode

from crawlerproj.processing.text.rewrites.nodes import attribute, names_of, replace

SELECTOR = (
    "[class*=material-], [class*=-symbols], :is(i, span)[class*=icon i]:not(:empty), "
    "mat-icon, md-icon"
)

_FONT = re.compile(r"material[- ](?:icons?|symbols?)|google[- ]symbols|\b(?:mat|md)-icon\b")
_ICON = re.compile(r"icons?(?!\S)")
_LIGATURE = re.compile(r"[a-z0-9]{1,20}(?:_[a-z0-9]{1,20}){0,6}")


def remove_if_icon(node: LexborNode) -> bool:
    """Replace the node by a space if it holds only an icon's name. Return whether it did."""
    child = node.first_child
    while child and child.is_comment_node and child.next and child.next.is_text_node:
        child = child.next
    name = (child.text_content or "").strip() if child else ""
    if not _LIGATURE.fullmatch(name.lower()) or any(each.is_element_node for each in node.iter()):
        return False
    names = names_of(node)
    if not _FONT.search(f"{node.tag} {names} {attribute(node, 'style').lower()}"):
        # Any other font needs two signs, since a class such as with-icon is also put on labels.
        signs = (
            bool(_ICON.search(names)),
            attribute(node, "aria-hidden") == "true",
            "_" in name,
            node.tag == "i",
        )
        if not name.islower() or name[0].isdigit() or sum(signs) < 2:
            return False
    replace(node, " ")
    return True
