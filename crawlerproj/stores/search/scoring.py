"""Weighs a candidate's words against its meaning. docs/benchmarks.md has the measurements."""

from collections.abc import Callable, Sequence

from crawlerproj.stores.search.candidates import MOST_KEYWORDS, Candidate
from crawlerproj.stores.search.fragments import has_fragments
from crawlerproj.stores.search.parts import Role
from crawlerproj.stores.search.questions import Question

# BM25 favours short texts, so FAQs would otherwise win every keyword that they mention, and a list
# would beat the pages that it quotes.
_WORDS_BY_ROLE = {Role.TOP: 1.15, Role.SECTION: 1, Role.LIST: 0.1, Role.FAQ: 0.6, Role.ENTITY: 1}
_ALL_WORDS = 1.15
_TITLED = 1
_FRAGMENTS = 0.8  # Their share of the score for words, in the languages that have them.
_LIST_MEANING = 0.6
# The better of a part's two vectors counts most: a heading may say all, or nothing.
_BETTER_VECTOR = 0.7
_WORDS_IN_A_SENTENCE, _WORDS_AS_KEYWORDS = 0.08, 0.3
# How far a similarity is trusted, beside the words alone.
_IN_ANOTHER_LANGUAGE, _WITH_ONLY_A_HEAD = 0.4, 0.6
_USUAL_BEST = 0.7
# A part needs this similarity if it has only some of the words, or none.
_RELATED, _CLOSE = 0.22, 0.3
# A lone keyword is as near as this to mere neighbours, as "tents" is to "lanterns".
_CLOSE_TO_A_KEYWORD = 0.45
_BEHIND_THE_BEST = 0.2


def score(
    candidates: Sequence[Candidate], question: Question, understands: Callable[[str], bool]
) -> list[Candidate]:
    """Set each candidate's score, and return those that are worth showing."""
    for each in candidates:
        each.words *= _WORDS_BY_ROLE[Role(each.match.role)] * (
            _ALL_WORDS if each.has_all_words else 1
        )
    most = max((each.words for each in candidates), default=0) or 1
    is_a_sentence = question.asks or question.has_stop_words or len(question.words) > MOST_KEYWORDS
    weight = _WORDS_IN_A_SENTENCE if is_a_sentence else _WORDS_AS_KEYWORDS
    judged = [(each, *_meaning_of(each, understands)) for each in candidates]
    trusted = [near + weight * each.words / most for each, near, trust in judged if trust == 1]
    # A part that is not embedded yet competes as if it were as near as its words suggest.
    best = max(*trusted, _USUAL_BEST / 2) if trusted else _USUAL_BEST
    is_a_keyword = len(question.words) == 1 and not is_a_sentence
    close = max(_CLOSE_TO_A_KEYWORD if is_a_keyword else _CLOSE, best - _BEHIND_THE_BEST)
    kept, any_fragments = [], any(each.fragments for each in candidates)
    for each, near, trust in judged:
        words = each.words / most
        if has_fragments(each.match.language) and any_fragments:
            pieces = each.fragments * _WORDS_BY_ROLE[Role(each.match.role)]
            words = _FRAGMENTS * pieces + (1 - _FRAGMENTS) * words
        each.score = trust * (near + weight * words) + (1 - trust) * best * words
        each.score += _TITLED * each.is_titled
        if each.has_all_words or _is_worth_showing(each, near, trust, close, understands):
            kept.append(each)
    return kept


def _meaning_of(each: Candidate, understands: Callable[[str], bool]) -> tuple[float, float]:
    """Return the candidate's similarity to the query, and how far that is to be trusted."""
    similarities = sorted(one for one in (each.head, each.body) if one is not None)
    if not similarities:
        return 0, 0
    near = _BETTER_VECTOR * similarities[-1] + (1 - _BETTER_VECTOR) * similarities[0]
    trust = 1 if understands(each.match.language) else _IN_ANOTHER_LANGUAGE
    if each.match.body and each.body is None:
        trust *= _WITH_ONLY_A_HEAD
    return near * (_LIST_MEANING if each.match.role == Role.LIST else 1), trust


def _is_worth_showing(
    each: Candidate, near: float, trust: float, close: float, understands: Callable[[str], bool]
) -> bool:
    if each.words or each.shares_a_word:
        return trust < 1 or near >= _RELATED
    return near >= close and understands(each.match.language)
