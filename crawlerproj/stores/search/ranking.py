"""Decides what a query finds and in which order, alike for both indexes."""

from crawlerproj.core.model.entity import FAQ, SITE_TYPES
from crawlerproj.stores.search.clauses import Clause, Equals, Finder, Group, Match, Phrase, distinct
from crawlerproj.stores.search.index_contract import Hit
from crawlerproj.stores.search.parts import LIST, Part, digest
from crawlerproj.stores.search.questions import Question, read_question, stemmed
from crawlerproj.stores.search.snippets import snippet
from crawlerproj.stores.search.spellings import count_found
from crawlerproj.stores.search.words import spaced

DEEPEST_HIT = 10_000  # This is a search server's default result window.
_TITLE_WEIGHT = 3
_WHOLE_TITLE_SCORE = 20
# BM25 favours short texts, so FAQs would otherwise win every keyword that they mention.
_FAQ_WEIGHT = 0.4
_FAQS_CONSIDERED = 20
_FAQS_PUT_FIRST = 3
# A list quotes the pages that it leads to, in a shorter text.
_LIST_WEIGHT = 0.1
_IS_LIST = Equals("role", LIST)
_IS_FAQ = Equals("type", FAQ)
# These entities would make a hit of every page that has them, so only a search by type finds them.
_OF_THE_SITE = [Equals("type", name) for name in SITE_TYPES]


def find_hits(finder: Finder, query: str, limit: int, offset: int, type: str | None) -> list[Hit]:
    question = read_question(query)
    count = min(offset + limit, DEEPEST_HIT)
    if not question.words or count <= offset:
        return []
    one_per_page = type is None
    words = [_anywhere(*question.spellings(word)) for word in question.words]
    matches = finder.best(
        _ranked(Group(must=words), question, type), count, one_per_page=one_per_page
    )
    some_have_all = bool(matches)
    if not matches and len(words) > 1:
        any_word = _ranked(Group(should=words), question, type)
        matches = finder.best(any_word, count, one_per_page=one_per_page)
    if matches and type in (None, FAQ):
        answers = _answers(finder, question, some_have_all)
        if answers and not question.asks and _is_titled(finder, matches[0], question):
            answers = []
        first = [answer._replace(score=answer.score + matches[0].score) for answer in answers]
        matches = distinct(first + matches, one_per_page=one_per_page)
    matches = matches[offset:count]
    wanted = stemmed(question.words + question.unpunctuated_words)
    return [
        _hit(part, match.score, wanted)
        for match, part in zip(matches, finder.load(matches), strict=True)
        if part
    ]


def _anywhere(*spellings: str) -> Clause:
    fields = (("title", _TITLE_WEIGHT), ("text", 1))
    return Group(should=[Phrase(f, tokens, weight) for tokens in spellings for f, weight in fields])


def _ranked(words: Clause, question: Question, type: str | None) -> Clause:
    titled = Equals("whole_title", digest(question.phrase), _WHOLE_TITLE_SCORE)
    phrase = [_anywhere(question.phrase)] if [question.phrase] != question.words else []
    extras, others = [titled, *phrase], [_IS_FAQ, *_OF_THE_SITE]
    if type is not None:
        return Group(must=[words, Equals("type", type)], should=extras)
    return Group(
        should=[
            Group(must=[words], should=extras, must_not=[_IS_LIST, *others]),
            # A list that is asked for by its title keeps the score for that.
            Group(
                must=[Group(must=[_IS_LIST, words], should=phrase, weight=_LIST_WEIGHT)],
                should=[titled],
                must_not=others,
            ),
            Group(must=[words, _IS_FAQ], should=extras, weight=_FAQ_WEIGHT),
        ]
    )


def _is_titled(finder: Finder, match: Match, question: Question) -> bool:
    (part,) = finder.load([match])
    return part is not None and spaced(part.title).split() == question.phrase.split()


def _answers(finder: Finder, question: Question, some_have_all: bool) -> list[Match]:
    """Return the FAQs that ask what the query asks, scored by their similarity to it."""
    if not (question.asks or question.has_stop_words or len(question.words) > 1):
        return []
    words = [each for word in question.words for each in question.spellings(word)]
    clause = Group(
        must=[_IS_FAQ, Group(should=[Phrase("title", word) for word in words])],
        should=[Phrase("title", question.phrase)],
    )
    candidates = finder.best(clause, _FAQS_CONSIDERED, one_per_page=False)
    answers = [
        match._replace(score=similarity)
        for match, faq in zip(candidates, finder.load(candidates), strict=True)
        if faq and (similarity := _similarity(question, faq, some_have_all))
    ]
    return sorted(answers, key=lambda match: -match.score)[:_FAQS_PUT_FIRST]


def _similarity(question: Question, faq: Part, some_have_all: bool) -> float:
    """Score how similar a FAQ is to the question. Return 0 if it is about something else."""
    own = read_question(faq.title)
    wanted = stemmed(question.unpunctuated_words)
    overlap = _overlap(wanted, stemmed(own.unpunctuated_words))
    covered = count_found(wanted, f"{faq.title} {faq.text}") / len(wanted)
    if not question.asks:
        needed = 0.75
    elif some_have_all and covered < 1:
        needed = 0.55  # One shared word of two must not displace a page that has both.
    else:
        needed = 0.3
    if overlap < needed:
        return 0
    # Stop words count here, because they tell "When are you open?" from "Where are you open?".
    wording = _overlap(set(question.phrase.split()), set(own.phrase.split()))
    return overlap + covered / 2 + wording / 4 + (question.phrase == own.phrase)


def _overlap(ours: set[str], theirs: set[str]) -> float:
    return 2 * len(ours & theirs) / (len(ours) + len(theirs))


def _hit(part: Part, score: float, wanted: set[str]) -> Hit:
    text = part.text if part.text.strip() else part.title
    shown, highlights = snippet(text, wanted, from_start=part.type == FAQ)
    return Hit(part.url, part.title, shown, highlights, round(score, 4), part.type, part.entity)
