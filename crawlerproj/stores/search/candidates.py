"""Collects the parts that may answer a query, by their words and by their meaning."""

from collections.abc import Sequence
from dataclasses import dataclass

from crawlerproj.core.model.entity import SITE_TYPES
from crawlerproj.core.model.search import SearchRequest
from crawlerproj.stores.search.clauses import Best, Clause, Equals, Finder, Group, Match, Phrase
from crawlerproj.stores.search.fragments import fragments_of, fragments_of_a_part, shares_a_word
from crawlerproj.stores.search.index_contract import Meaning
from crawlerproj.stores.search.languages import code_of, indexed_stems
from crawlerproj.stores.search.parts import folder_label, title_label
from crawlerproj.stores.search.questions import Form, Question, Word

POOL = 60  # So many parts of each kind of match are scored in full.
MOST_KEYWORDS = 3  # A longer query is a sentence, and a good answer may lack some of its words.
_MOST_FRAGMENTS = 60
_READ_FOR_FRAGMENTS = 10
_TITLE_WEIGHT = 2
_EXACT_WEIGHT = 0.2
_PHRASE_WEIGHT = 0.5
# No BM25 score comes near this, so it marks the parts whose whole title is the query.
_TITLED = 1000
_NEAREST, _NEAREST_WITH_A_FILTER = 40, 400
# These entities would make a hit of every page that has them, so only a search by type finds them.
_OF_THE_SITE = [Equals("type", name) for name in SITE_TYPES]


@dataclass(slots=True, eq=False)
class Candidate:
    match: Match
    words: float = 0  # Its BM25 score.
    has_all_words: bool = False
    is_titled: bool = False
    fragments: float = 0  # The BM25 score of its words' fragments, as a share of the best.
    shares_a_word: bool = False  # It has a good piece of one of the words.
    head: float | None = None  # The similarities of its two vectors, if they are there yet.
    body: float | None = None
    score: float = 0
    is_an_answer: bool = False
    is_pinned: bool = False


class Candidates:
    def __init__(
        self, finder: Finder, question: Question, request: SearchRequest, languages: Sequence[str]
    ) -> None:
        self._finder = finder
        self._question = question
        self._languages = languages
        self._filters = _filters(request) + [Phrase("words", each) for each in question.quoted]
        self._excluded = [] if request.type else _OF_THE_SITE
        self._words = [self._anywhere(word) for word in question.words]
        self._extras: list[Clause] = [Equals("whole_title", title_label(question.phrase), _TITLED)]
        if len(question.words) > 1 or question.has_stop_words:
            self._extras.append(Phrase("words", question.phrase, _PHRASE_WEIGHT))
        self._found: dict[tuple[object, int], Candidate] = {}
        self._widest = self.filtered(self._words, self._extras)
        self._has_more = False

    def filtered(self, must: Sequence[Clause], should: Sequence[Clause] = ()) -> Clause:
        return Group([*must, *self._filters], should, self._excluded)

    def by_words(self) -> list[Candidate]:
        """Collect the parts that have all the words, and if need be those that have some."""
        self._collect(has_all_words=True)
        count = len(self._words)
        if count > 1 and (count > MOST_KEYWORDS or self._question.asks or not self._found):
            self._widest = self.filtered([Group(should=self._words)], self._extras)
            self._collect(has_all_words=False)
        return list(self._found.values())

    def by_fragments(self) -> list[Candidate]:
        """Add the parts that have pieces of the words."""
        words = [form.folded for word in self._question.words for form in word.forms]
        wanted = list(dict.fromkeys(fragments_of(" ".join(words))))[:_MOST_FRAGMENTS]
        clause = self.filtered([Group(should=[Phrase("fragments", each) for each in wanted])])
        matches = self._finder.best(clause, POOL) if wanted else []
        found = [self._found.setdefault((m.page, m.slot), Candidate(m)) for m in matches]
        for each, match in zip(found, matches, strict=True):
            each.fragments = round(match.score / matches[0].score, 3)
        unsure = [each for each in found[:_READ_FOR_FRAGMENTS] if not each.words]
        for each, part in zip(unsure, self._finder.load([e.match for e in unsure]), strict=True):
            if part:
                title = " ".join([part.title, *part.headings[-1:]])
                each.shares_a_word = shares_a_word(words, fragments_of_a_part(title, part.text))
        return list(self._found.values())

    def by_meaning(self, meaning: Meaning) -> list[Candidate]:
        """Add the parts that are nearest in meaning, and compare all parts with the query."""
        vector = meaning.embed(self._question.rewritten)
        if keys := meaning.nearest(vector, _NEAREST_WITH_A_FILTER if self._filters else _NEAREST):
            near = Best([Equals("vector", f"{key:x}", 1 / (1 + n)) for n, key in enumerate(keys)])
            for match in self._finder.best(self.filtered([near]), POOL):
                self._found.setdefault((match.page, match.slot), Candidate(match))
        found = list(self._found.values())
        wanted = {key for each in found for key in (each.match.head, each.match.body) if key}
        similarities = meaning.similarities(vector, wanted)
        for each in found:
            each.head, each.body = map(similarities.get, (each.match.head, each.match.body))
        return found

    def beyond_the_pool(self, count: int) -> list[Match]:
        """Return the best matches by words alone, if there are more than the pool has taken."""
        return self._finder.best(self._widest, count) if self._has_more else []

    def _collect(self, *, has_all_words: bool) -> None:
        matches = self._finder.best(self._widest, POOL)
        self._has_more = len(matches) == POOL
        for match in matches:
            titled, words = divmod(match.score, _TITLED)
            candidate = Candidate(match, round(words, 3), has_all_words, titled > 0)
            self._found.setdefault((match.page, match.slot), candidate)

    def _anywhere(self, word: Word) -> Clause:
        return Best([self._form(form) for form in word.forms])

    def _form(self, form: Form) -> Clause:
        folded, weight = form.folded, form.weight
        stemmed = {" ".join(indexed_stems(form.text, each).split()) for each in self._languages}
        in_titles = Best(
            [Phrase("title", each, _TITLE_WEIGHT * weight) for each in sorted(stemmed)]
        )
        if " " in folded:
            return Group(should=[Phrase("words", folded, weight), in_titles])
        in_texts = Best([Phrase("text", each.split()[0], weight) for each in sorted(stemmed)])
        return Group(should=[in_titles, in_texts, Phrase("words", folded, _EXACT_WEIGHT * weight)])


def _filters(request: SearchRequest) -> list[Clause]:
    labels = {
        "type": request.type,
        "language": request.language and code_of(request.language),
        "folder": request.under and folder_label(request.under),
    }
    return [Equals(field, value) for field, value in labels.items() if value]
