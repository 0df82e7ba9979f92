"""Keeps one copy of text that a page gives once for the eye and once for screen readers."""

import re

from selectolax.lexbor import LexborNode

from crawlerproj.processing.text.rewrites.nodes import (
    HEADINGS,
    attribute,
    has_words,
    neighbours,
    remove,
    replace,
    short_text,
    spelled,
    text_after,
    text_before,
)

SELECTOR = (
    "[class*=sr-only], [class*=sronly i], [class*=visually i], [class*=reader i], "
    "[class*=offscreen], .element-invisible, .show-for-sr, "
    "[aria-hidden=true]:is(span, div, i, p, ul, li, a):not(:empty)"
)

_FOR_SCREEN_READERS = re.compile(
    r"(?<!\S)(?:[^\s:]*-)?(?:sr-?only|visually-?hidden|(?:hidden|hide)-visually|offscreen"
    r"|screen-?reader(?:-text|-only)?|element-invisible|show-for-sr)(?:-focusable|-inline)?(?!\S)"
)
_NOT_WORD = re.compile(r"[\W_]+")
_DIGITS = re.compile(r"\d+")


def is_for_screen_readers(names: str) -> bool:
    return bool(_FOR_SCREEN_READERS.search(names)) and "not-sr-only" not in names


def remove_label(node: LexborNode) -> None:
    """Remove text for screen readers, unless it stands for a picture or has a number of its own."""
    text = short_text(node)
    if not text or node.tag in ("h1", "th", "td", "caption"):
        return
    if any(_is_decoration(other) and _says(other, text) for other in neighbours(node)):
        return  # The other copy goes, since it is often cut up for styling.
    if node.tag in HEADINGS or node.tag in ("a", "label", "legend"):
        remove(node)
        return
    line = f"{text_before(node)} {text_after(node)}"
    if has_words(line) and all(digits in line for digits in _DIGITS.findall(text)):
        replace(node, " ")
    elif node.parent:
        node.insert_before(" ")
        node.insert_after(" ")


def remove_double(node: LexborNode) -> None:
    """Remove an element that is hidden from screen readers if its neighbour says the same."""
    others = neighbours(node)
    text = short_text(node, 1000, 100) if others else None
    if text and has_words(text):
        for other in others:
            # Letters and digits that are animated one by one repeat by chance.
            if _says(other, text) and (len(text) > 1 or not _is_decoration(other)):
                remove(node)
                return


def _is_decoration(node: LexborNode) -> bool:
    names = spelled(attribute(node, "class"))
    return attribute(node, "aria-hidden") == "true" and not is_for_screen_readers(names)


def _says(node: LexborNode, text: str) -> bool:
    own = short_text(node, 1000, 100)
    return own is not None and _NOT_WORD.sub("", own).lower() == _NOT_WORD.sub("", text).lower()
