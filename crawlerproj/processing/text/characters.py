"""Counts the kinds of character in texts, in a way that suits any script."""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from crawlerproj.processing.text.blocks import Floats, Integers

OTHER, SPACE, LETTER, WIDE_LETTER, DIGIT, STOP, COMMA, COLON, QUESTION, CURRENCY, SIGN = range(11)
_KINDS = 11
_WIDE_LETTER_SIZE = (
    3  # A Chinese, Japanese or Korean character says about as much as three letters.
)
_MARKS = {
    STOP: ".!\u3002\uff01\uff0e\u0964\u06d4\u0589\u1362",
    COMMA: ",;\u3001\uff0c\uff1b\u060c",
    COLON: ":\uff1a",
    QUESTION: "?\uff1f\u061f",
    CURRENCY: "$\u00a2\u00a3\u00a5\u0e3f\uffe5\u5186" + "".join(map(chr, range(0x20A0, 0x20C1))),
    SIGN: "\u00a9|\u00bb\u203a\u2192\u00b7\u2022\u2026",
    SPACE: " \t\n\r\f\u00a0\u3000",
}
_WIDE = ((0x3040, 0xA000), (0xAC00, 0xD7A4), (0xF900, 0xFB00), (0xFF66, 0xFFA0))


def character_counts(texts: Sequence[str]) -> tuple[Floats, Integers]:
    """Return how many characters of each kind each text has, and the kind of its last one."""
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)
    kinds = _table().take(codes, mode="clip")
    cells = np.repeat(np.arange(len(texts)) * _KINDS, lengths) + kinds
    counts = np.bincount(cells, minlength=len(texts) * _KINDS).reshape(-1, _KINDS)
    return counts.T.astype(float), kinds[lengths.cumsum() - 1].astype(np.intp)


def sizes_of(counts: Floats) -> Floats:
    """Return each text's size in letters, without white space."""
    sizes: Floats = counts.sum(0) - counts[SPACE] + (_WIDE_LETTER_SIZE - 1) * counts[WIDE_LETTER]
    return np.maximum(sizes, 1)


@cache
def _table() -> NDArray[np.uint8]:
    table = np.full(0x10001, OTHER, np.uint8)
    for code in range(0x2000):
        category = unicodedata.category(chr(code))
        table[code] = LETTER if category[0] in "LM" else DIGIT if category == "Nd" else OTHER
    for first, end in _WIDE:
        table[first:end] = WIDE_LETTER
    table[0xFF10:0xFF1A] = DIGIT
    for kind, marks in _MARKS.items():
        table[list(map(ord, marks))] = kind
    return table
