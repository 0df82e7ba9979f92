"""Translates query clauses for a search server, and reads its answers."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from crawlerproj.stores.search.clauses import Best, Clause, Equals, Group, Match, Phrase
from crawlerproj.stores.search.languages import indexed_stems
from crawlerproj.stores.search.parts import Part
from crawlerproj.stores.search.questions import read_question
from crawlerproj.stores.search.server_client import Json
from crawlerproj.stores.search.server_documents import Documents
from crawlerproj.stores.search.server_layout import part_name, term_of

_MOST_LANGUAGES = 1000
_MOST_COUNTS_KEPT = 2000
_MOST_COUNTS_AHEAD = 100
_PARTS_READ_FOR_A_COMPLETION = 50
_MOST_SIMILAR_WORDS = 20


class ServerFinder:
    """Finds one crawler's parts. It keeps their statistics, so it serves one position only."""

    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._counts: dict[tuple[str, str], int] = {}

    def prepare(self, query: str) -> None:
        """Fetch in one request the frequencies that the ranking asks for word by word."""
        languages = self.languages()
        forms = [form for word in read_question(query, languages).words for form in word.forms]
        wanted = [("words", token) for form in forms for token in form.folded.split()]
        for language in languages:
            stemmed = indexed_stems(" ".join(form.text for form in forms), language).split()
            wanted += [(field, stem) for field in ("text", "title") for stem in stemmed]
        self._count(list(dict.fromkeys(wanted))[:_MOST_COUNTS_AHEAD])

    def best(self, clause: Clause, count: int) -> list[Match]:
        if (query := self._query(clause, self._count(_tokens(clause)))) is None:
            return []
        options = {
            "size": count,
            "sort": ["_score", "key", "slot"],
            "stored_fields": "_none_",
            "docvalue_fields": ["details"],
        }
        return [_match(hit) for hit in self._documents.hits([query], options)]

    def load(self, matches: Sequence[Match]) -> list[Part | None]:
        if not matches:
            return []
        names = {name for m in matches for name in (str(m.page), part_name(m.page, m.slot))}
        found = self._documents.get(list(names), ["shown", "parts"])
        return [_part(match, found) for match in matches]

    def languages(self) -> Sequence[str]:
        return ["" if code == "none" else code for code in self._parts_by_language]

    def frequencies(self, field: str, tokens: Sequence[str]) -> Mapping[str, int]:
        counts = self._count((field, token) for token in tokens)
        return {token: counts[field, token] for token in tokens}

    def completions(self, start: str, count: int) -> Sequence[str]:
        # The server cannot list a dictionary by frequency, so the words come from a sample. The
        # details begin with a hash, which makes the sample fair and the same each time.
        options = {"size": _PARTS_READ_FOR_A_COMPLETION, "sort": "details", "_source": "vocabulary"}
        hits = self._documents.hits([{"prefix": {"words": self._term(start)}}], options)
        words = (word for hit in hits for word in hit["_source"]["vocabulary"].split())
        sample = Counter(word for word in words if word.startswith(start))
        return self._by_frequency([word for word, _ in sample.most_common(2 * count)])[:count]

    def similar_words(self, word: str, distance: int) -> Sequence[str]:
        crawler = self._term("")
        options = {
            "field": "words",
            "max_edits": distance,
            "prefix_length": len(crawler),
            "suggest_mode": "always",
            "max_term_freq": 2**30,
            "size": _MOST_SIMILAR_WORDS,
            "sort": "frequency",
        }
        suggest = {"similar": {"text": self._term(word), "term": options}}
        answer = self._documents.search([{"match_none": {}}], {"size": 0, "suggest": suggest})
        entries = answer.get("suggest", {}).get("similar", [])
        terms = [option["text"] for entry in entries for option in entry["options"]]
        return sorted(self._by_frequency([word, *(term.removeprefix(crawler) for term in terms)]))

    @cached_property
    def _parts_by_language(self) -> dict[str, int]:
        languages = {"languages": {"terms": {"field": "language", "size": _MOST_LANGUAGES}}}
        answer = self._documents.search([], {"size": 0, "aggs": languages})
        buckets = answer.get("aggregations", {}).get("languages", {}).get("buckets", [])
        return {bucket["key"]: bucket["doc_count"] for bucket in buckets}

    def _term(self, token: str) -> str:
        return term_of(self._documents.crawler, token)

    def _by_frequency(self, words: Sequence[str]) -> list[str]:
        """Sort the words, and leave out those that only deleted parts have."""
        counts = self.frequencies("words", words)
        return sorted(filter(counts.get, counts), key=lambda word: (-counts[word], word))

    def _count(self, tokens: Iterable[tuple[str, str]]) -> Mapping[tuple[str, str], int]:
        """Return how many parts have each token in its field, and perhaps other counts too."""
        if len(self._counts) > _MOST_COUNTS_KEPT:
            self._counts = {}  # It is replaced, not emptied, because other threads still read it.
        counts = self._counts
        if missing := [each for each in dict.fromkeys(tokens) if each not in counts]:
            queries = [{"term": {field: self._term(token)}} for field, token in missing]
            counts.update(zip(missing, self._documents.counts(queries), strict=True))
        return counts

    def _query(self, clause: Clause, counts: Mapping[tuple[str, str], int]) -> Json | None:
        """Return None for a clause that cannot match. The server limits the number of clauses."""

        def possible(clauses: Sequence[Clause]) -> list[Json]:
            return [query for inner in clauses if (query := self._query(inner, counts))]

        if isinstance(clause, Equals):
            term = {"term": {clause.field: clause.value}}
            return {"constant_score": {"filter": term, "boost": clause.score}}
        if isinstance(clause, Phrase):
            return self._phrase(clause, [counts[each] for each in _tokens(clause)])
        if isinstance(clause, Best):
            queries = possible(clause.clauses)
            return {"dis_max": {"queries": queries}} if queries else None
        must, should = possible(clause.must), possible(clause.should)
        if len(must) < len(clause.must) or not (must or should):
            return None
        return {"bool": {"must": must, "should": should, "must_not": possible(clause.must_not)}}

    def _phrase(self, phrase: Phrase, counts: Sequence[int]) -> Json | None:
        if not (counts and all(counts)):
            return None
        total = max(sum(self._parts_by_language.values()), *counts)
        rarity = sum(math.log(1 + (total - count + 0.5) / (count + 0.5)) for count in counts)
        terms = " ".join(map(self._term, phrase.tokens.split()))
        return {"match_phrase": {phrase.field: {"query": terms, "boost": phrase.weight * rarity}}}


def _tokens(clause: Clause) -> Iterator[tuple[str, str]]:
    if isinstance(clause, Phrase):
        yield from ((clause.field, token) for token in clause.tokens.split())
    elif isinstance(clause, Best):
        for inner in clause.clauses:
            yield from _tokens(inner)
    elif isinstance(clause, Group):
        for inner in (*clause.must, *clause.should, *clause.must_not):
            yield from _tokens(inner)


def _match(hit: Json) -> Match:
    score, key, slot = hit["sort"]
    *numbers, language = hit["fields"]["details"][0].split(" ")
    body, head, seq, role = (int(number, 16) for number in numbers)
    return Match(score, key, slot, role, language, head, body, seq)


def _part(match: Match, found: Mapping[str, Json]) -> Part | None:
    part, page = found.get(part_name(match.page, match.slot)), found.get(str(match.page))
    if part is None or part["_version"] != match.address:
        return None
    if page and page["_version"] >= match.address and match.slot >= page["_source"]["parts"]:
        return None
    return Part(*part["_source"]["shown"])
