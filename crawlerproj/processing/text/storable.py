"""Limits text to what UTF-8, BSON and a terminal all accept."""

import re

MOST_CHARACTERS = 1_000_000

_CONTROLS = bytes([*range(9), *range(11, 32), 127])
_UNSTORABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


def storable(text: str) -> str:
    return without_controls(text[:MOST_CHARACTERS])


def without_controls(text: str) -> str:
    """Remove control characters and lone surrogates, but keep tabs and line feeds."""
    # Most text has none, and looking at its bytes is several times faster than the pattern.
    data = text.encode(errors="surrogatepass")
    if len(data.translate(None, _CONTROLS)) == len(data) and b"\xed" not in data:
        return text
    return _UNSTORABLE.sub(lambda found: " " if found[0].isspace() else "", text)
