"""Provides regex fragments that split HTML as a browser's tokenizer does, in linear time.

An unclosed construct runs to the end of the page, so that no match fails after a long search.
"""

import re

NAME = rb"[a-z][^\s/>]*+"
NAME_END = rb"(?![^\s/>])"
VALUE = rb"""(?:"[^"]*+"?+|'[^']*+'?+|[^\s>]*+)"""
ATTRIBUTE = rb"[\s/]*+[^\s/>][^\s/>=]*+(?>\s*+=\s*+%s)?+" % VALUE
# This matches everything between a tag's name and its ">".
INSIDE_TAG = rb"(?>%s)*+[\s/]*+" % ATTRIBUTE
COMMENT = rb"<!--(?:-?>|.*?(?:--!?>|\Z))"
# The content of these elements is not markup.
RAW_TEXT = b"script|style|textarea|title|xmp|iframe|noembed|noframes"


def pattern(source: bytes) -> re.Pattern[bytes]:
    return re.compile(source, re.IGNORECASE | re.DOTALL)


_RAW_TEXT_ENDS = {name: pattern(rb"</%s[\s/>]" % name) for name in RAW_TEXT.split(b"|")}


def end_of_raw_text(page: bytes, name: bytes, start: int) -> int:
    """Return the offset at which markup resumes after a start tag that ends at `start`."""
    if name not in _RAW_TEXT_ENDS:
        return start
    found = _RAW_TEXT_ENDS[name].search(page, start)
    return found.start() if found else len(page)
