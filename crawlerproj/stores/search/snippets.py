"""Picks the passage of a text that shows most of the query's words."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crawlerproj.stores.search.languages import stems
from crawlerproj.stores.search.spellings import unpunctuated
from crawlerproj.stores.search.words import Token, spaced, tokens

_LENGTH = 240
_LEAD = 60  # A snippet starts this many characters before its first match.
_LONGEST_WORD = 30  # A cut moves at most this many characters to fall between words.
_LONGEST_TEXT = 20_000
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_ANY_TOKEN = re.compile(r" (\S+)")


class _Place(NamedTuple):
    start: int
    end: int
    word: int


class Wanted:
    """The words to show, in any form that they have in one language."""

    def __init__(self, words: Sequence[str], language: str) -> None:
        self._language = language
        self._runs = [stems(word, language) for word in dict.fromkeys(words) if word]
        # A word's forms share their first letters, so only such tokens need to be stemmed.
        starts = sorted({word[:2] for word in words if word})
        self._token = re.compile(rf" ((?:{'|'.join(map(re.escape, starts))})\S*)")
        self._starts = tuple(starts)
        self._has_phrases = any(len(run) > 1 for run in self._runs)

    def places_in(self, text: str) -> list[_Place]:
        found = self._tokens(text)
        found += [
            Token(token, word.start, word.end)
            for word in unpunctuated(text)
            if word.text.startswith(self._starts)
            for token in word.text.split()
        ]
        stemmed = stems(" ".join(token.text for token in found), self._language)
        places = [
            _Place(found[at].start, found[at + len(run) - 1].end, number)
            for number, run in enumerate(self._runs)
            for at in _positions(stemmed, run[0])
            if stemmed[at : at + len(run)] == run
        ]
        # A phrase that spans two unpunctuated spellings may end before it starts, and is dropped.
        return sorted(place for place in places if place.start < place.end)

    def _tokens(self, text: str) -> list[Token]:
        flat = spaced(text)
        if len(flat) != len(text) or not flat.isascii():
            return tokens(text)
        # Folding has kept each character in its place, which spares the slow way.
        pattern = _ANY_TOKEN if self._has_phrases else self._token
        return [
            Token(each[1], each.start(), each.end() - 1) for each in pattern.finditer(f" {flat}")
        ]


def snippet(
    text: str, wanted: Wanted, *, from_start: bool = False
) -> tuple[str, list[tuple[int, int]]]:
    """Return a one-line passage, and the offsets of the wanted words in it."""
    text = " ".join(text[:_LONGEST_TEXT].split())
    text = text if text.isprintable() else " ".join(_CONTROLS.sub(" ", text).split())
    places = wanted.places_in(text[: 2 * _LENGTH] if from_start else text)
    start = 0 if from_start or len(text) <= _LENGTH else _best_start(text, places)
    end = start + _LENGTH
    if end < len(text) and (space := text.rfind(" ", end - _LONGEST_WORD, end + 1)) > 0:
        end = space
    lead = "…" if start else ""
    highlights: list[tuple[int, int]] = []
    for place in (place for place in places if start <= place.start and place.end <= end):
        first, last = place.start - start + len(lead), place.end - start + len(lead)
        if highlights and first <= highlights[-1][1]:
            highlights[-1] = (highlights[-1][0], max(last, highlights[-1][1]))
        else:
            highlights.append((first, last))
    return lead + text[start:end] + ("…" if end < len(text) else ""), highlights


def _best_start(text: str, places: list[_Place]) -> int:
    if not places:
        return 0

    def words_shown(at: int) -> int:
        last = places[at].start + _LENGTH - _LEAD - _LONGEST_WORD
        return len({place.word for place in places[at : at + 40] if place.end <= last})

    first = places[max(range(len(places)), key=words_shown)].start
    start = min(first - _LEAD, len(text) - _LENGTH)
    return (text.find(" ", start - 1, start + _LONGEST_WORD) + 1 or start) if start > 0 else 0


def _positions(tokens: list[str], token: str) -> Iterator[int]:
    return (at for at, each in enumerate(tokens) if each == token)
