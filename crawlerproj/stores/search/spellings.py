"""Handles words that are written with or without punctuation: Wi-Fi, don't, U.S.A. and 1,299."""

import re
from collections.abc import Iterator

from crawlerproj.stores.search.words import Token, spaced

_PLAIN_SIGNS = (("\u2019", "'"), ("\u2010", "-"), ("\u2011", "-"))
_LONGEST_HEAD = 40
_HEAD = re.compile(r"[^\W_]+")
# Each pattern starts with its punctuation mark, because a leading literal is found far faster.
_TAILS = {
    "-": re.compile(r"-(?<=[^\W\d_]-)[^\W_]+(?:-[^\W_]+)*"),
    # "We'll" must not become "well", nor "she'd" "shed". The stemmer already handles "'s".
    "'": re.compile(r"'(?<=[^\W\d_]')(?!(?i:s|d|ll)\b)[^\W\d_]+"),
    ".": re.compile(r"\.(?<=\b[^\W\d_]\.)[^\W\d_]\b(?:\.[^\W\d_]\b)*"),
    ",": re.compile(r",(?<=\d,)\d{3}(?:,\d{3})*(?!\d)(?:\.\d+)?"),
}


def with_unpunctuated(text: str) -> str:
    """Return `text`, followed by its punctuated words without their punctuation."""
    return " ".join([text, *(word for word, _, _ in _unpunctuated(text))])


def unpunctuated(text: str) -> list[Token]:
    """Return a short text's punctuated words without their punctuation, and with their offsets."""
    return [Token(" ".join(spaced(word).split()), *place) for word, *place in _unpunctuated(text)]


def _unpunctuated(text: str) -> Iterator[tuple[str, int, int]]:
    for fancy, plain in _PLAIN_SIGNS:
        text = text.replace(fancy, plain)
    for sign, tails in _TAILS.items():
        for tail in tails.finditer(text):
            at, end = tail.span()
            if head := _HEAD.match(text[max(at - _LONGEST_HEAD, 0) : at][::-1]):
                start = at - head.end()
                yield text[start:end].replace(sign, ""), start, end
