"""Cuts text into tokens, in one way for both indexes, for queries and for snippets.

A token is a run of letters and digits, in lower case and without accents. In scripts that are
written without spaces each character is a token, so a word of any length is found as a phrase.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

UNSPACED = re.compile(
    "[\u0e00-\u0eff"  # Thai and Lao
    "\u3005-\u3007\u3041-\u30ff\u31f0-\u31ff\uff66-\uff9f"  # Kana
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
    "\uac00-\ud7a3]"  # Hangul, which attaches particles to words
)
# This pattern is twice as fast as the same one written with a +.
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f][^\x00-\x7f]*")
_ACCENTS = re.compile(
    "[\u0300-\u036f\ufe00-\ufe0f"
    "\u0591-\u05c7"  # Hebrew points
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed]"  # Arabic vowel marks and tatweel
)
_INVISIBLE = "\u00ad\u200c\u200d\u2060"
_PLAIN_LETTERS = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "\u0131": "i"}
)
_ASCII_TOKENS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
# The sign comes first because a pattern that starts with a literal is scanned for far faster.
_PLUS_PLUS = re.compile(rb"\+\+(?<=\b[cg]\+\+)")
_SHARP = re.compile(rb"#(?<=\b[cf]#)")
_TOKEN_SHAPE = re.compile(r"w(?:\+\+|#)|um*|w[wm]*")


class Token(NamedTuple):
    text: str
    start: int
    end: int


class _Table(dict[int, str]):
    """A table for `str.translate` that is filled as characters are met."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = rule

    def __missing__(self, code: int) -> str:
        value = self._rule(chr(code))
        if len(self) < 50_000:
            self[code] = value
        return value


def _in_word(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"


def _fold(character: str) -> str:
    if not _in_word(character):
        return "" if character in _INVISIBLE else " "
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", character).casefold())
    return "".join(part if _in_word(part) else " " for part in bare.translate(_PLAIN_LETTERS))


def _lower(character: str) -> str:
    if not _in_word(character):
        return "" if character in _INVISIBLE else " "
    lower = unicodedata.normalize("NFKC", character).lower()
    return "".join(part if _in_word(part) else " " for part in lower)


def _shape(character: str) -> str:
    """Classify a character for tokenizing.

    The class is `w` for part of a word, `u` for an unspaced script, and `m` for a mark that belongs
    to the character before it.
    """
    if character in "+#":
        return character
    if character in _INVISIBLE + "\uff9e\uff9f" or unicodedata.category(character)[0] == "M":
        return "m"
    if not _in_word(character):
        return " "
    return "u" if UNSPACED.match(character) else "w"


_FOLDED = _Table(_fold)
_LOWERED = _Table(_lower)
_SHAPES = _Table(_shape)
_SET_APART = _Table(lambda character: f" {character} " if UNSPACED.match(character) else character)


def spaced(text: str) -> str:
    """Return the tokens of `text` with spaces between them. Every indexed page passes through."""
    return _tokenized(text, _FOLDED)


def lowered(text: str) -> str:
    """Return the tokens as `spaced` does, but with their accents."""
    return _tokenized(text, _LOWERED)


def _tokenized(text: str, table: _Table) -> str:
    if not text.isascii():
        text = _BEYOND_ASCII.sub(lambda run: run[0].translate(table), text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
        text = text.translate(_SET_APART) if UNSPACED.search(text) else text
    lower = _SHARP.sub(b"sharp ", _PLUS_PLUS.sub(b"plusplus ", text.encode().lower()))
    return lower.translate(_ASCII_TOKENS).decode()


def tokens(text: str) -> list[Token]:
    """Return the same tokens as `spaced`, with their offsets. Use this only for short texts."""
    return [
        Token(token, *found.span())
        for found in _TOKEN_SHAPE.finditer(text.translate(_SHAPES))
        for token in spaced(text[found.start() : found.end()]).split()
    ]
