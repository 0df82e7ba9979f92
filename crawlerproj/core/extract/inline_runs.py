"""Finds runs of properly closed inline elements, which are most of a large page's tags.

A parser is in the same state after such a run as before it, so its cost is estimated in one step.
"""

import re
from functools import cache

NAMES = frozenset([b"a", b"code", b"em", b"li", b"span", b"strong"])
DEEPEST = 4
_TEXT = rb"[^<>]*+"
_ATTRIBUTES = rb'(?> (?:class|href|id|title|style)="[^"]*+"){0,4}+'


def _element(name: bytes, *children: bytes) -> bytes:
    inside = _run_of(*children) + b"*+" if children else b""
    return b"%s%s>%s%s</%s>" % (name, _ATTRIBUTES, inside, _TEXT, name)


def _run_of(*elements: bytes) -> bytes:
    return b"(?>%s<(?:%s))" % (_TEXT, b"|".join(elements))


@cache
def pattern(*, in_a_list: bool) -> re.Pattern[bytes]:
    """Compile the pattern on first use, because few sites have a page large enough to need it."""
    span = _element(b"span")
    phrases = [span, *(_element(name, span) for name in (b"code", b"em", b"strong"))]
    inline = [*phrases, _element(b"a", *phrases)]
    return re.compile(_run_of(*([_element(b"li", *inline)] if in_a_list else inline)) + b"++")
