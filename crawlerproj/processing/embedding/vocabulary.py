"""Uses a tokenizer's whole words as a dictionary of ordinary words."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from rapidfuzz import process
from rapidfuzz.distance import OSA
from tokenizers import CompiledTokenizer

from crawlerproj.stores.search.words import spaced

# Unigram and byte-level tokenizers put one of these before a piece that begins a word.
_WORD_STARTS = ("\u2581", "\u0120")
# Each line has three everyday words of one language.
_FOREIGN_WORDS = (
    "immer weil heute",
    "toujours parce aujourd",
    "siempre porque hoy",
    "sempre perché oggi",
    "sempre porque hoje",
    "altijd omdat vandaag",
    "zawsze ponieważ dzisiaj",
    "всегда потому сегодня",
    "这 为 总",
)


def is_english_only(tokenizer: CompiledTokenizer) -> bool:
    """Tell whether the tokenizer has to cut up the everyday words of every other language."""
    for words in _FOREIGN_WORDS:
        ids = tokenizer.encode(words, add_special_tokens=False).ids
        # Unknown words may also get one token each, but then it is the same one.
        if len(ids) == len(set(ids)) == len(words.split()):
            return False
    return True


class Vocabulary:
    """It is built at the first use, since a process that only embeds passages never needs it."""

    def __init__(self, tokenizer_json: bytes) -> None:
        self._tokenizer_json = tokenizer_json

    def __contains__(self, word: str) -> bool:
        return word in self._ranks

    def similar_words(self, word: str) -> list[str]:
        """Return the words that are one edit away, the most common first."""
        lengths = range(len(word) - 1, len(word) + 2)
        groups = (self._groups.get((length, end), ()) for length in lengths for end in _ends(word))
        choices = [each for group in groups for each in group]
        found = process.extract(word, choices, scorer=OSA.distance, score_cutoff=1, limit=None)
        return sorted({each[0] for each in found} - {word}, key=self._ranks.__getitem__)

    @cached_property
    def _ranks(self) -> dict[str, int]:
        ranks: dict[str, int] = {}
        for piece in _whole_words(self._tokenizer_json):
            if (word := piece.lower() if piece.isascii() else spaced(piece)).isalpha():
                ranks.setdefault(word, len(ranks))
        return ranks

    @cached_property
    def _groups(self) -> dict[tuple[int, str], list[str]]:
        """Group the words by length and by each end, since one edit leaves one end as it is."""
        groups = defaultdict(list)
        for word in self._ranks:
            for end in _ends(word):
                groups[len(word), end].append(word)
        return groups


def _ends(word: str) -> tuple[str, str]:
    return f"{word[:1]}-", f"-{word[-1:]}"


def _whole_words(tokenizer_json: bytes) -> Iterator[str]:
    """Yield the pieces that can stand as a word, in the order of their ids: common ones first."""
    model = json.loads(tokenizer_json)["model"]
    vocabulary = model["vocab"]
    if isinstance(vocabulary, dict):
        pieces = sorted(vocabulary, key=vocabulary.__getitem__)
    else:
        pieces = [piece for piece, _score in vocabulary]
    if inside_a_word := model.get("continuing_subword_prefix"):
        return (piece for piece in pieces if not piece.startswith(inside_a_word))
    return (piece[1:] for piece in pieces if piece.startswith(_WORD_STARTS))
