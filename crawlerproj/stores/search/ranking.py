"""Decides what a query finds and in which order, alike for both indexes."""

from collections.abc import Iterator, Sequence
from itertools import islice
from urllib.parse import unquote

from crawlerproj.core.model.entity import FAQ
from crawlerproj.core.model.search import PAGE, Hit, SearchRequest
from crawlerproj.core.policy.hash_routes import route_in
from crawlerproj.stores.search.answers import mark_answers
from crawlerproj.stores.search.candidates import POOL, Candidate, Candidates
from crawlerproj.stores.search.clauses import Equals, Finder, Match
from crawlerproj.stores.search.expansion import Expansion
from crawlerproj.stores.search.fragments import has_fragments
from crawlerproj.stores.search.index_contract import Meaning
from crawlerproj.stores.search.languages import code_of, stems
from crawlerproj.stores.search.parts import Part, Role, digest
from crawlerproj.stores.search.questions import Question, read_question
from crawlerproj.stores.search.scoring import score
from crawlerproj.stores.search.snippets import Wanted, snippet

DEEPEST_HIT = 10_000  # This is a search server's default result window.
_MOST_LANGUAGES = 12
_LONGEST_ANSWER = 2000
_PARTS_READ_FOR_AN_ANCHOR = 500
_SECOND_SECTION = 0.05  # A page that has a second good section is the more likely to be meant.


def find_hits(finder: Finder, request: SearchRequest, meaning: Meaning | None) -> list[Hit]:
    count = min(request.offset + request.limit, DEEPEST_HIT)
    spoken = [code_of(request.language)] if request.language else finder.languages()
    languages = spoken[:_MOST_LANGUAGES]
    question = read_question(request.query, languages)
    if not (question.words and languages) or count <= request.offset:
        return []
    # An English model's words would turn another language's words into typos.
    vocabulary = meaning if meaning and meaning.understands(languages[0]) else None
    Expansion(finder, languages, vocabulary).apply(question, request)
    candidates = Candidates(finder, question, request, languages)
    ranked = _ranked(finder, candidates, question, meaning, languages)
    ranked[:0] = _pinned(finder, candidates, question, request, ranked, languages[0])
    ordered = _distinct(_with_the_rest(ranked, candidates), request)
    found = list(islice(_loaded(finder, ordered, request, count), count - request.offset))
    spellings = [form.folded for word in question.words for form in word.forms] + question.quoted
    wanted = {each: Wanted(spellings, each) for each in {part.language for _, part in found}}
    return [_hit(candidate, part, wanted[part.language]) for candidate, part in found]


def _ranked(
    finder: Finder,
    candidates: Candidates,
    question: Question,
    meaning: Meaning | None,
    languages: Sequence[str],
) -> list[Candidate]:
    found = candidates.by_words()
    # An identifier or a number has no other words, so what is merely like it is no hit.
    is_exact = all(" " in w.folded or not w.folded.isalpha() for w in question.words)
    is_open = not ((is_exact and found) or _is_a_code(question))
    if is_open and any(map(has_fragments, languages)):
        found = candidates.by_fragments()
    makes_sense = not question.is_nonsense or any(each.shares_a_word for each in found)
    if meaning and is_open and makes_sense:
        found = candidates.by_meaning(meaning)
    understands = meaning.understands if meaning else lambda _: False
    ranked = sorted(score(found, question, understands), key=_order)
    by_meaning = any(e.head is not None and understands(e.match.language) for e in ranked[:3])
    mark_answers(finder, ranked, question, by_meaning=by_meaning)
    if any(each.is_an_answer for each in ranked):
        ranked.sort(key=_order)
    _add_second_sections(ranked)
    return sorted(ranked, key=_order)


def _is_a_code(question: Question) -> bool:
    return all(any(map(str.isdigit, word.folded)) for word in question.words)


def _order(candidate: Candidate) -> tuple[float, object, int]:
    return -round(candidate.score, 4), candidate.match.page, candidate.match.slot


def _add_second_sections(ranked: Sequence[Candidate]) -> None:
    firsts: dict[object, Candidate | None] = {}
    for each in ranked:
        first = firsts.setdefault(each.match.page, each)
        if first and first is not each and each.match.role in (Role.TOP, Role.SECTION):
            if first.match.role in (Role.TOP, Role.SECTION):
                first.score += _SECOND_SECTION * min(each.score, 1)
            firsts[each.match.page] = None


def _pinned(
    finder: Finder,
    candidates: Candidates,
    question: Question,
    request: SearchRequest,
    ranked: Sequence[Candidate],
    language: str,
) -> list[Candidate]:
    """Return the pages that the owner has pinned to this query, in whatever form it is typed."""

    def stemmed(word: str) -> str:
        return " ".join(stems(word, language))

    typed = [{stemmed(form.folded) for form in word.forms} for word in question.words]
    pinned: list[Candidate] = []
    for query, link in request.pins:
        words = {stemmed(word.folded) for word in read_question(query, [language]).words}
        is_asked = all(forms & words for forms in typed) and words <= set().union(*typed)
        if is_asked and (shown := _part_at(link, finder, candidates, ranked)):
            top = ranked[0].score if ranked else 0
            pinned.append(Candidate(shown, score=top + 1, is_pinned=True))
    return pinned


def _part_at(
    link: str, finder: Finder, candidates: Candidates, ranked: Sequence[Candidate]
) -> Match | None:
    """Return the section with the link's anchor, or else the page's best part, or its first."""
    url, _, anchor = (link, "", "") if route_in(link) else link.partition("#")
    of_the_page = candidates.filtered([Equals("key", digest(url))])
    matches = finder.best(of_the_page, _PARTS_READ_FOR_AN_ANCHOR if anchor else POOL)
    if not (matches := sorted(matches, key=lambda match: match.slot)):
        return None
    if anchor:
        for match, part in zip(matches, finder.load(matches), strict=True):
            if part and unquote(part.anchor) == unquote(anchor):
                return match
    return next((e.match for e in ranked if e.match.page == matches[0].page), matches[0])


def _with_the_rest(ranked: list[Candidate], candidates: Candidates) -> Iterator[Candidate]:
    """Go on with the matches that the pool had no room for, which only deep paging reaches."""
    yield from ranked
    lowest, done, window = ranked[-1].score if ranked else 0, POOL, 4 * POOL
    while ranked and (matches := candidates.beyond_the_pool(window)[done:]):
        for place, match in enumerate(matches, done + 1):
            yield Candidate(match, score=lowest * POOL / place)
        if done + len(matches) < window or window >= DEEPEST_HIT:
            return
        done, window = window, min(8 * window, DEEPEST_HIT)


def _distinct(ordered: Iterator[Candidate], request: SearchRequest) -> Iterator[Candidate]:
    seen = set()
    for each in ordered:
        is_an_entity = (request.type or PAGE).lower() != PAGE
        key = (each.match.page, each.match.slot if is_an_entity else 0)
        if key not in seen:
            seen.add(key)
            yield each


def _loaded(
    finder: Finder, ordered: Iterator[Candidate], request: SearchRequest, count: int
) -> Iterator[tuple[Candidate, Part]]:
    """Yield the candidates after the offset, with their parts. A filter has to load them all."""
    allows, to_skip = request.allows, request.offset
    if allows is None:
        ordered, to_skip = islice(ordered, to_skip, count), 0
    while batch := list(islice(ordered, count)):
        for each, part in zip(batch, finder.load([each.match for each in batch]), strict=True):
            if part and (allows is None or allows(part.url)) and (to_skip := to_skip - 1) < 0:
                yield each, part


def _hit(candidate: Candidate, part: Part, wanted: Wanted) -> Hit:
    text = part.text if part.text.strip() else (part.headings or [part.title])[-1]
    shown, highlights = snippet(text, wanted, from_start=part.type == FAQ)
    return Hit(
        *(part.url, part.title, shown, highlights, round(candidate.score, 4)),
        *(part.type, part.entity, part.anchor, tuple(part.headings), part.language or None),
        answer=part.text[:_LONGEST_ANSWER] if candidate.is_an_answer and part.text else None,
        pinned=candidate.is_pinned,
    )
