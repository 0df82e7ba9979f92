"""Parses a search query. Quotes are its only syntax, so no input is an error."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crawlerproj.stores.search.languages import ENGLISH, is_a_stop_word
from crawlerproj.stores.search.spellings import unpunctuated
from crawlerproj.stores.search.words import UNSPACED, Token, lowered, spaced, tokens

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
_QUOTED = re.compile('["\u201c\u201e\u00ab]([^"\u201c\u201d\u00bb]+)["\u201c\u201d\u00bb]')


class Form(NamedTuple):
    """One spelling by which a word of the query may be found."""

    text: str  # Lower-case tokens that still have their accents.
    weight: float = 1

    @property
    def folded(self) -> str:
        return " ".join(spaced(self.text).split())


@dataclass(slots=True)
class Word:
    """A significant word. It is one token, or several in a row as in "9 4 2"."""

    folded: str
    start: int
    end: int
    forms: list[Form] = field(default_factory=list)


@dataclass(slots=True)
class Question:
    text: str
    phrase: str  # All tokens of the query.
    words: list[Word]
    quoted: list[str]  # A hit must have these tokens in a row.
    asks: bool
    has_stop_words: bool
    # The query with its typos mended and its last word completed, for the embedding model.
    rewritten: str = ""
    is_nonsense: bool = False  # Neither the site nor the model knows any of its words.


def read_question(typed: str, languages: Sequence[str]) -> Question:
    """`languages` are those of the site. The query may be in any of them."""
    typed = typed[:_MOST_CHARACTERS].encode(errors="replace").decode()
    plain, question_words = _UNSPACED_QUESTION_WORDS.subn(lambda found: " " * len(found[0]), typed)
    words = _words(plain) or _words(typed)
    significant = min(
        ([word for word in words if not _is_a_stop_word(word, each)] for each in languages or [""]),
        key=len,
    )
    joined = {(word.start, word.end): word.text for word in unpunctuated(typed)}
    for word in significant or words:
        if spelling := joined.get((word.start, word.end)):
            word.forms.append(Form(spelling))
    marked = typed.rstrip().endswith(("?", "\uff1f"))
    opens_a_question = len(words) > 1 and words[0].folded in _OPENS_QUESTION
    return Question(
        typed,
        phrase=" ".join(spaced(typed).split()),
        words=list({word.folded: word for word in significant or words}.values())[:_MOST_WORDS],
        quoted=[each for found in _QUOTED.findall(typed) if (each := Form(found).folded)],
        asks=marked or question_words > 0 or opens_a_question,
        has_stop_words=len(significant) < len(words),
        rewritten=typed,
    )


def _is_a_stop_word(word: Word, language: str) -> bool:
    if language in ("", ENGLISH):
        return word.folded in _STOP_WORDS
    return is_a_stop_word(word.forms[0].text, language)


def _words(text: str) -> list[Word]:
    runs: list[list[Token]] = []
    for token in tokens(text):
        if runs and _joined(text, runs[-1][-1], token):
            runs[-1].append(token)
        else:
            runs.append([token])
    words = []
    for run in runs:
        # A long unspaced run is probably several words, so each pair in it counts as a word.
        is_unspaced = len(run) > 3 and UNSPACED.match(run[0].text)
        for each in [run[at : at + 2] for at in range(len(run) - 1)] if is_unspaced else [run]:
            start, end, folded = each[0].start, each[-1].end, " ".join(t.text for t in each)
            written = Form(" ".join(lowered(text[start:end]).split()))
            words.append(
                Word(folded, start, end, [written if written.folded == folded else Form(folded)])
            )
    return words


def _joined(text: str, left: Token, right: Token) -> bool:
    gap = text[left.end : right.start]
    if gap == ",":
        return left.text.isdigit() and right.text.isdigit() and len(right.text) == 3
    unspaced = [bool(UNSPACED.match(token.text)) for token in (left, right)]
    return all(unspaced) and not gap if any(unspaced) else bool(_JOINER.fullmatch(gap))
