"""Parses a search query. There is no query syntax, so no input is an error."""

import re
from dataclasses import dataclass

from crawlerproj.stores.search.spellings import unpunctuated
from crawlerproj.stores.search.words import UNSPACED, Token, spaced, stems, tokens

_MOST_CHARACTERS = 1000
_MOST_WORDS = 32
_QUESTION_WORDS = """
    am are can could did do does how is may must shall should was were what whats when where which
    who whom whose why will would
"""
_OTHER_STOP_WORDS = """
    a about an and any as at be been but by d doesn don for from had has have i if in into isn it
    its ll m me my of on or our please re s so t that the their them there these they this those to
    us ve we with you your
"""
_OPENS_QUESTION = frozenset(_QUESTION_WORDS.split())
_STOP_WORDS = _OPENS_QUESTION | frozenset(_OTHER_STOP_WORDS.split())
_UNSPACED_QUESTION_WORDS = re.compile(
    "请问|請問|为什么|為什麼|怎么样|怎么|怎麼|如何|什么|什麼|哪里|哪裡|[吗嗎呢]|[でま]すか"
)
_JOINER = re.compile(r"[-_.\u2010\u2011]+")


@dataclass(frozen=True, slots=True)
class Question:
    phrase: str  # All tokens of the query.
    words: list[str]  # The significant words. Each is one token, or several in a row as in "9 4 2".
    asks: bool
    has_stop_words: bool
    # The unpunctuated spelling of some words, such as "wifi" for "wi fi".
    joined: dict[str, str]

    def spellings(self, word: str) -> list[str]:
        return [word, self.joined[word]] if word in self.joined else [word]

    @property
    def unpunctuated_words(self) -> list[str]:
        return [self.joined.get(word, word) for word in self.words]


def read_question(typed: str) -> Question:
    typed = typed[:_MOST_CHARACTERS]
    plain, question_words = _UNSPACED_QUESTION_WORDS.subn(" ", typed)
    words = _words(plain) or _words(typed)
    significant = [word for word in words if word not in _STOP_WORDS]
    marked = typed.rstrip().endswith(("?", "\uff1f"))
    return Question(
        phrase=" ".join(spaced(typed).split()),
        words=list(dict.fromkeys(significant or words))[:_MOST_WORDS],
        asks=marked or question_words > 0 or (len(words) > 1 and words[0] in _OPENS_QUESTION),
        has_stop_words=len(significant) < len(words),
        joined={
            " ".join(spaced(typed[w.start : w.end]).split()): w.text for w in unpunctuated(typed)
        },
    )


def stemmed(words: list[str]) -> set[str]:
    return {" ".join(stems(word)) for word in words}


def _words(text: str) -> list[str]:
    runs: list[list[Token]] = []
    for token in tokens(text):
        if runs and _joined(text, runs[-1][-1], token):
            runs[-1].append(token)
        else:
            runs.append([token])
    words = []
    for run in runs:
        texts = [token.text for token in run]
        if len(texts) > 3 and UNSPACED.match(texts[0]):
            # The run is probably several words with unknown boundaries, so each pair counts as a
            # word.
            words += [" ".join(texts[at : at + 2]) for at in range(len(texts) - 1)]
        else:
            words.append(" ".join(texts))
    return words


def _joined(text: str, left: Token, right: Token) -> bool:
    gap = text[left.end : right.start]
    if gap == ",":
        return left.text.isdigit() and right.text.isdigit() and len(right.text) == 3
    unspaced = [bool(UNSPACED.match(token.text)) for token in (left, right)]
    return all(unspaced) and not gap if any(unspaced) else bool(_JOINER.fullmatch(gap))
