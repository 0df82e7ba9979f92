"""Picks the passage of a text that shows most of the query's words."""

import re
from typing import NamedTuple

from crawlerproj.stores.search.spellings import count_found, unpunctuated
from crawlerproj.stores.search.words import Token, stems, tokens

_LENGTH = 240
_LEAD = 60  # A snippet starts this many characters before its first match.
_LONGEST_WORD = 30  # A cut moves at most this many characters to fall between words.
_BLOCK = 1500
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class _Place(NamedTuple):
    start: int
    end: int
    word: str


def snippet(
    text: str, wanted: set[str], *, from_start: bool = False
) -> tuple[str, list[tuple[int, int]]]:
    """Return a one-line passage, and the offsets of the stemmed `wanted` words in it."""
    text = " ".join(_CONTROLS.sub(" ", text).split())
    start = 0 if from_start or len(text) <= _LENGTH else _best_start(text, wanted)
    end = start + _LENGTH
    if end < len(text) and (space := text.rfind(" ", end - _LONGEST_WORD, end + 1)) > 0:
        end = space
    shown = ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
    highlights: list[tuple[int, int]] = []
    for place in _places(shown, wanted):
        if highlights and place.start <= highlights[-1][1]:
            highlights[-1] = (highlights[-1][0], max(place.end, highlights[-1][1]))
        else:
            highlights.append((place.start, place.end))
    return shown, highlights


def _best_start(text: str, wanted: set[str]) -> int:
    block = _best_block(text, wanted)
    places = _places(text[block : block + _BLOCK + _LENGTH], wanted)
    if not places:
        return 0

    def words_shown(at: int) -> int:
        last = places[at].start + _LENGTH - _LEAD - _LONGEST_WORD
        return len({place.word for place in places[at : at + _LENGTH] if place.end <= last})

    first = block + places[max(range(len(places)), key=words_shown)].start
    start = min(first - _LEAD, len(text) - _LENGTH)
    return _word_start(text, start) if start > 0 else 0


def _best_block(text: str, wanted: set[str]) -> int:
    """Return the start of the block of text that has the most wanted words.

    Finding token offsets is slow, so a long text is first narrowed down without them.
    """
    best, most = 0, 0
    for cut in range(0, len(text), _BLOCK):
        start = _word_start(text, cut) if cut else 0
        if (found := count_found(wanted, text[start : start + _BLOCK + _LENGTH])) > most:
            best, most = start, found
        if most == len(wanted):
            break
    return best


def _word_start(text: str, at: int) -> int:
    return text.find(" ", at - 1, at + _LONGEST_WORD) + 1 or at


def _places(text: str, wanted: set[str]) -> list[_Place]:
    found = tokens(text)
    found += [Token(t, w.start, w.end) for w in unpunctuated(text) for t in w.text.split()]
    stemmed = stems(" ".join(token.text for token in found))
    places = []
    for word in wanted:
        run = word.split()
        places += [
            _Place(found[at].start, found[at + len(run) - 1].end, word)
            for at, stem in enumerate(stemmed)
            if stem == run[0] and stemmed[at : at + len(run)] == run
        ]
    # A phrase that spans two unpunctuated spellings may end before it starts, and is dropped.
    return sorted(place for place in places if place.start < place.end)
