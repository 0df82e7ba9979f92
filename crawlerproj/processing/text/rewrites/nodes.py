"""Reads a node and its surroundings. The number of nodes visited does not depend on the page."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from selectolax.lexbor import LexborNode

from crawlerproj.core.extract.visible_text import BLOCKS, PREFORMATTED

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})

_ENDS_A_LINE = BLOCKS | PREFORMATTED | {"br", "body"}
_MOST_STEPS = 30
_NEARBY_CHARACTERS = 60
_LONGEST_ATTRIBUTE = 500
_BETWEEN_WORDS = re.compile(r"[_-]+|(?<=[a-z])(?=[A-Z])")


def attribute(node: LexborNode, name: str) -> str:
    return (node.attrs.get(name) or "")[:_LONGEST_ATTRIBUTE]


def names_of(node: LexborNode) -> str:
    """Return the element's classes and id, spelled as `spelled` does."""
    return spelled(f"{attribute(node, 'class')} {attribute(node, 'id')}")


@lru_cache(maxsize=4096)
def spelled(names: str) -> str:
    """Return the names in lower case, with a hyphen between the words of each."""
    return _BETWEEN_WORDS.sub("-", names).lower()


def short_text(node: LexborNode, characters: int = 200, nodes: int = 40) -> str | None:
    """Return the node's text without outer space, or None if the node exceeds either limit."""
    if next(islice(node.traverse(include_text=True), nodes, None), None) is not None:
        return None
    text = node.text().strip()
    return text if len(text) <= characters else None


def text_before(node: LexborNode, enough: int = _NEARBY_CHARACTERS) -> str:
    """Return the text that leads up to the node on its line, or its last `enough` characters."""
    text = ""
    for piece in _texts_beside(node, "prev", "last_child"):
        if len(text := piece[-enough:] + text) >= enough:
            break
    return text[-enough:]


def text_after(node: LexborNode, enough: int = _NEARBY_CHARACTERS) -> str:
    """Return the text that follows the node on its line, or its first `enough` characters."""
    text = ""
    for piece in _texts_beside(node, "next", "first_child"):
        if len(text := text + piece[:enough]) >= enough:
            break
    return text[:enough]


def element_beside(node: LexborNode, direction: str) -> LexborNode | None:
    """Return the "prev" or "next" element, unless text lies between."""
    for _ in range(_MOST_STEPS):
        sibling: LexborNode | None = getattr(node, direction)
        if sibling is None or sibling.is_element_node:
            return sibling
        if sibling.is_text_node and not sibling.is_empty_text_node:
            break
        node = sibling
    return None


def neighbours(node: LexborNode) -> list[LexborNode]:
    return [each for side in ("prev", "next") if (each := element_beside(node, side))]


def ancestors(node: LexborNode, most: int) -> Iterator[LexborNode]:
    """Yield the nearest ancestors inside the body, from the parent up."""
    for _ in range(most):
        parent = node.parent
        if parent is None or parent.tag == "body" or not parent.is_element_node:
            return
        yield (node := parent)


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def remove(node: LexborNode) -> None:
    """Unlink the node. Its descendants stay with it, so a later rule may still visit them."""
    if node.tag in BLOCKS and node.parent:
        # The text on its two sides must not join.
        node.insert_before(" ")
    node.decompose(recursive=False)


def replace(node: LexborNode, text: str) -> None:
    if node.parent:
        node.replace_with(text)


def _texts_beside(node: LexborNode, sibling: str, child: str) -> Iterator[str]:
    enters = False
    for _ in range(_MOST_STEPS):
        following = (enters and getattr(node, child)) or getattr(node, sibling)
        enters = following is not None
        if (following := following or node.parent) is None or following.tag in _ENDS_A_LINE:
            return
        node = following
        if text := node.text_content:
            yield text
