"""Decides whether a FAQ or an entity answers the query itself."""

from collections.abc import Sequence

from crawlerproj.stores.search.candidates import Candidate
from crawlerproj.stores.search.clauses import Finder
from crawlerproj.stores.search.languages import stems
from crawlerproj.stores.search.parts import Part, Role
from crawlerproj.stores.search.questions import Question, read_question
from crawlerproj.stores.search.spellings import with_unpunctuated
from crawlerproj.stores.search.words import spaced

_FAQS_READ = 8
_SAME_QUESTION = 0.65  # Two questions that are this similar ask the same.


def mark_answers(
    finder: Finder, ranked: Sequence[Candidate], question: Question, *, by_meaning: bool
) -> None:
    """Mark the direct answers. Each is put ahead of its own page, or without meaning of all."""
    if not ranked:
        return
    best = ranked[0]
    if best.match.role == Role.ENTITY and best.has_all_words:
        best.is_an_answer = True
    faqs = [each for each in ranked if each.match.role == Role.FAQ]
    is_one_keyword = len(question.words) == 1 and not (question.asks or question.has_stop_words)
    if is_one_keyword or (best.is_titled and not question.asks and best not in faqs):
        return
    if by_meaning:
        for faq in faqs:
            if (faq.head or 0) >= _SAME_QUESTION:
                of_its_page = next(each for each in ranked if each.match.page == faq.match.page)
                faq.is_an_answer = of_its_page.match.role != Role.FAQ or of_its_page is faq
                faq.score = of_its_page.score + 0.001 if faq.is_an_answer else faq.score
        return
    top, some_have_all = best.score, any(each.has_all_words for each in ranked)
    read = faqs[:_FAQS_READ]
    for faq, part in zip(read, finder.load([each.match for each in read]), strict=True):
        if part and (similarity := _similarity(question, part, some_have_all)):
            faq.is_an_answer, faq.score = True, top + similarity


def _similarity(question: Question, faq: Part, some_have_all: bool) -> float:
    """Score how alike the words of a FAQ and the query are. 0 means another subject."""
    own, language = read_question(faq.title, [faq.language]), faq.language

    def stemmed(asked: Question) -> set[str]:
        return {" ".join(stems(word.forms[-1].folded, language)) for word in asked.words}

    wanted = stemmed(question)
    overlap = _overlap(wanted, stemmed(own))
    content = f" {' '.join(stems(spaced(with_unpunctuated(f'{faq.title} {faq.text}')), language))} "
    covered = sum(f" {word} " in content for word in wanted) / len(wanted)
    if not question.asks:
        needed = 0.75
    elif some_have_all and covered < 1:
        needed = 0.55  # One shared word of two must not displace a page that has both.
    else:
        needed = 0.5
    if overlap < needed:
        return 0
    # Stop words count here, because they tell "When are you open?" from "Where are you open?".
    wording = _overlap(set(question.phrase.split()), set(own.phrase.split()))
    return overlap + covered / 2 + wording / 4 + (question.phrase == own.phrase)


def _overlap(ours: set[str], theirs: set[str]) -> float:
    return 2 * len(ours & theirs) / (len(ours) + len(theirs))
