"""Keeps one copy of text that a page gives once for the eye and once for screen readers."""

import re

from selectolax.lexbor import LexborNode

from crawlerproj.processing.text.rewrites.nodes import (
    HEADINGS,
    ancestors,
    attribute,
    has_words,
    neighbours,
    replace,
    short_text,
    spelled,
    text_after,
    text_before,
)

SELECTOR = (
    "[class*=only i], [class*=visually i], [class*=reader i], [class*=offscreen], "
    "span:is(.element-invisible, .show-for-sr, .clipped)"
)

_LABEL = re.compile(
    r"(?<!\S)(?!not-)(?:[^\s:]*-)?(?:sr-?only|visually-?hidden|offscreen|clipped|show-for-sr"
    r"|screen-?reader(?:-text|-only)?|element-invisible)(?:-focusable|-inline)?(?!\S)"
)
_NOT_WORD = re.compile(r"[\W_]+")
_NUMBER = re.compile(r"\d+")


def is_label(names: str) -> bool:
    return bool(_LABEL.search(names)) and "not-sr-only" not in names


def remove_repetition(label: LexborNode) -> None:
    """Remove a label or its visible copy. A label that alone says something is kept."""
    text = short_text(label)
    if not text or not label.parent:
        return
    if copy := next((other for other in neighbours(label) if _is_copy(other, text)), None):
        # The visible copy is often cut up for styling, as "$", "19" and "99".
        replace(copy, " ")
    elif _adds_nothing(label, text):
        replace(label, " ")
        return
    label.insert_before(" ")
    label.insert_after(" ")


def _adds_nothing(label: LexborNode, text: str) -> bool:
    if numbers := _NUMBER.findall(text):
        line = f"{text_before(label)} {text_after(label)}"
        if set(numbers) <= set(_NUMBER.findall(line)):
            return True
    control = next((n for n in (label, *ancestors(label, 3)) if n.tag in ("a", "button")), None)
    if control is None:
        return False
    if attribute(control, "href").startswith("#"):
        # This is a heading's permalink.
        around = [*ancestors(control, 1), *neighbours(control)]
        if any(node.tag in HEADINGS and short_text(node) != text for node in around):
            return True
    # Beside a link's own words, a label is a hint such as "opens in a new tab".
    return not numbers and has_words((short_text(control, 400) or "").replace(text, "", 1))


def _is_copy(node: LexborNode, text: str) -> bool:
    if attribute(node, "aria-hidden") != "true" or is_label(spelled(attribute(node, "class"))):
        return False
    own = _NOT_WORD.sub("", short_text(node, 1000, 100) or "").lower()
    return (
        bool(own)
        and own == _NOT_WORD.sub("", text).lower()
        and not node.css_first("a, img, del, s, strike")
    )
