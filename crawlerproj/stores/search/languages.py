"""Knows each language's word forms and stop words, through the Snowball stemmers of Tantivy."""

import threading
from functools import lru_cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from crawlerproj.stores.search.words import lowered, spaced

ENGLISH = "en"
_WITH_STOP_WORDS = {
    "da": "danish", "de": "german", "en": "english", "es": "spanish", "fi": "finnish",
    "fr": "french", "hu": "hungarian", "it": "italian", "nl": "dutch", "no": "norwegian",
    "pt": "portuguese", "ru": "russian", "sv": "swedish",
}  # fmt: skip
_NAMES = _WITH_STOP_WORDS | {
    "ar": "arabic", "el": "greek", "ro": "romanian", "ta": "tamil", "tr": "turkish",
}  # fmt: skip
_ALIASES = {"nb": "no", "nn": "no"}
_SAMPLE = 2000
_FEWEST_STOP_WORDS = 4
_MOST_KNOWN_STEMS, _LONGEST_KNOWN_WORD = 60_000, 40


class _Analyzers(threading.local):
    """An analyzer is slow to build, and serves one thread at a time."""

    def __init__(self) -> None:
        self._built: dict[tuple[str, bool], TextAnalyzer] = {}

    def get(self, language: str, *, stems: bool) -> TextAnalyzer:
        if (language, stems) not in self._built:
            step = (Filter.stemmer if stems else Filter.stopword)(_NAMES[language])
            builder = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(step)
            self._built[language, stems] = builder.build()
        return self._built[language, stems]


_ANALYZERS = _Analyzers()


def code_of(tag: str | None) -> str:
    """Return the language of a tag such as de-AT, or "" if it names none."""
    code = (tag or "").strip().lower().replace("_", "-").partition("-")[0]
    is_a_code = 2 <= len(code) <= 3 and code.isascii() and code.isalpha() and code != "und"
    return _ALIASES.get(code, code) if is_a_code else ""


def language_of(declared: str | None, text: str) -> str:
    """Return the declared language. Templates often say English wrongly, so that is checked."""
    code = code_of(declared)
    if code not in ("", ENGLISH):
        return code
    sample = lowered(text[:_SAMPLE])
    total = len(sample.split())

    def count(language: str) -> int:
        return total - len(_ANALYZERS.get(language, stems=False).analyze(sample))

    if (english := count(ENGLISH)) * 8 >= total > 0:
        return ENGLISH
    most, likeliest = max((count(language), language) for language in _WITH_STOP_WORDS)
    is_clear = most >= max(_FEWEST_STOP_WORDS, 3 * english, total / 5)
    return likeliest if is_clear else code or (ENGLISH if english >= _FEWEST_STOP_WORDS else "")


def stems(tokens: str, language: str = ENGLISH) -> list[str]:
    """Stem tokens that have spaces between them. Other languages' texts often quote English."""
    return _ANALYZERS.get(language if language in _NAMES else ENGLISH, stems=True).analyze(tokens)


def indexed_stems(text: str, language: str) -> str:
    """Return the text's stems without accents."""
    return indexed_stems_of(lowered(text), language)


def indexed_stems_of(tokens: str, language: str) -> str:
    """Take the tokens from `lowered`, since the stemmers need the accents."""
    known = _known_stems(language if language in _NAMES else ENGLISH)
    stemmed = " ".join(map(known.__getitem__, tokens.split()))
    return stemmed if stemmed.isascii() else spaced(stemmed)


class _KnownStems(dict[str, str]):
    """Most words of a text have been met before, and stemming costs far more than looking up."""

    def __init__(self, language: str) -> None:
        self._language = language

    def __missing__(self, word: str) -> str:
        if len(self) >= _MOST_KNOWN_STEMS:
            self.clear()
        stem = " ".join(stems(word, self._language))
        if len(word) <= _LONGEST_KNOWN_WORD:
            self[word] = stem
        return stem


_known_stems = lru_cache(maxsize=4)(_KnownStems)


@lru_cache(maxsize=20_000)
def is_a_stop_word(word: str, language: str) -> bool:
    return language in _WITH_STOP_WORDS and not _ANALYZERS.get(language, stems=False).analyze(word)
