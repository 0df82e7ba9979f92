"""Matches robots.txt paths by hand, because Protego does not match octets as RFC 9309 does.

Protego takes all escapes that are not UTF-8 for one character, takes "%3F" for "?", counts "?" as
three octets when it ranks rules, and does not tell which rule decided.
"""

import re
import string
from urllib.parse import quote

_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_STARS = re.compile(r"\*+")
# Delimiters mean something else when they are escaped.
_SAME_WHEN_ESCAPED = frozenset(map(chr, range(0x21, 0x7F))) - set("/?&=%#*$")


class Pattern:
    __slots__ = ("octets", "text")

    def __init__(self, written: str) -> None:
        """Parse an Allow or Disallow path, in which non-UTF-8 bytes are surrogate escapes."""
        escaped = quote(written, safe=string.punctuation, errors="surrogateescape")
        self.octets = len(escaped)
        text = "*".join(map(comparable, _STARS.split(escaped.removesuffix("$"))))
        # In `text` a star and a final "$" are always special, and no star is at the end.
        is_anchored = escaped.endswith("$") and not text.endswith("*")
        self.text = text + "$" if is_anchored else text.removesuffix("*")

    def matches(self, target: str) -> bool:
        return matches(self.text, target)


def matches(pattern: str, target: str) -> bool:
    """Tell whether a pattern's `text` matches `target`, which must come from `comparable`.

    A regular expression is not used, because it could backtrack for ever.
    """
    start, *rest = pattern.removesuffix("$").split("*")
    if not target.startswith(start):
        return False
    end = len(start)
    for part in rest:
        if (found := target.find(part, end)) < 0:
            return False
        end = found + len(part)
    if not pattern.endswith("$"):
        return True
    return target.endswith(rest[-1]) if rest else end == len(target)


def comparable(target: str) -> str:
    """Return the canonical percent-encoding of an ASCII path and query."""
    if "%" in target:
        target = _ESCAPE.sub(_one_spelling, target)
    return target.replace("*", "%2A").replace("$", "%24")


def _one_spelling(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _SAME_WHEN_ESCAPED else escape[0].upper()
