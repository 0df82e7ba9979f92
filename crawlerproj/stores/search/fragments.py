"""Cuts words into overlapping runs of letters, which match where stems do not.

They find compounds, derived words, and the forms of languages that have no stemmer. English has few
of those, and a model for the rest, so it is spared the cost.
"""

from collections.abc import Sequence

from crawlerproj.stores.search.languages import ENGLISH
from crawlerproj.stores.search.words import UNSPACED, spaced

_LENGTH = 4
_OPENING = 400  # More of a text would match almost any word, and grow the index.
_FEWEST_SHARED = 3


def has_fragments(language: str) -> bool:
    return language not in ("", ENGLISH)


def fragments_of(folded: str) -> list[str]:
    words = [f"_{word}_" for word in folded.split() if word.isalpha() and not UNSPACED.match(word)]
    return [word[at : at + _LENGTH] for word in words for at in range(len(word) - _LENGTH + 1)]


def fragments_of_a_part(title: str, text: str) -> list[str]:
    return fragments_of(spaced(f"{title} {title} {text[:_OPENING]}"))


def shares_a_word(words: Sequence[str], fragments: Sequence[str]) -> bool:
    """Tell whether a third of some word is among the fragments."""
    own = (set(fragments_of(word)) for word in words)
    return any(len(e.intersection(fragments)) >= max(_FEWEST_SHARED, len(e) / 3) for e in own)
