"""Maps page parts, the log position and query clauses to a Tantivy index."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property

from rapidfuzz import process
from rapidfuzz.distance import OSA
from tantivy import Document, IndexWriter, Occur, Query, SchemaBuilder, Searcher

from crawlerproj.stores.search.clauses import Best, Clause, Equals, Match, Phrase
from crawlerproj.stores.search.index_contract import IndexedPage
from crawlerproj.stores.search.parts import (
    LAYOUT,
    Part,
    digest,
    folders_of,
    parts_of,
    vector_key,
)
from crawlerproj.stores.search.words import spaced

_POSITION = f"position-{LAYOUT}"
_NUMBERS = ("page", "details", "head", "body")
_PARTS_READ_FOR_A_TYPO = 8


def _schema_builder() -> SchemaBuilder:
    builder = SchemaBuilder()
    for name in ("key", "folder", "type", "language", "whole_title", "vector"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    options = {"title": "position", "text": "freq", "words": "position", "fragments": "freq"}
    for name, option in options.items():
        builder.add_text_field(name, tokenizer_name="whitespace", index_option=option)
    for name in _NUMBERS:
        builder.add_unsigned_field(name, fast=True)
    return builder.add_unsigned_field("position", stored=True).add_bytes_field("shown", stored=True)


SCHEMA = _schema_builder().build()


def write_batch(writer: IndexWriter, pages: Sequence[IndexedPage]) -> None:
    """Write the pages and the new log position.

    The position is a document too, so one commit saves both.
    """
    for page in pages:
        key = digest(page.url)
        writer.delete_documents_by_term("key", key)
        of_the_page = {"key": [key], "folder": folders_of(page.url)}
        for slot, indexed in enumerate(parts_of(page)):
            document = Document()
            for name, values in (of_the_page | indexed.labels()).items():
                for value in values:
                    document.add_text(name, value)
            for name, value in indexed.searched_fields().items():
                document.add_text(name, value)
            # Reading a number for each match costs time, so the small ones share one.
            language = int.from_bytes(indexed.part.language.encode().ljust(3))
            details = slot << 32 | indexed.role << 24 | language
            numbers = (int(key[:16], 16), details, *map(vector_key, indexed.passages))
            for name, number in zip(_NUMBERS, numbers, strict=True):
                document.add_unsigned(name, number)
            document.add_bytes("shown", json.dumps(indexed.part, ensure_ascii=False).encode())
            writer.add_document(document)
    writer.delete_documents_by_term("key", _POSITION)
    document = Document()
    document.add_text("key", _POSITION)
    document.add_unsigned("position", pages[-1].seq)
    writer.add_document(document)


def read_position(searcher: Searcher) -> int:
    hits = searcher.search(Query.term_query(SCHEMA, "key", _POSITION, "basic"), 1).hits
    return int(searcher.doc(hits[0][1])["position"][0]) if hits else 0


class EmbeddedFinder:
    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher

    def best(self, clause: Clause, count: int) -> list[Match]:
        hits = self._searcher.search(_query(clause), count, count=False).hits
        addresses = [address for _, address in hits]
        columns = [self._searcher.fast_field_values(name, addresses) for name in _NUMBERS]
        return [
            Match(
                score, page, details >> 32, details >> 24 & 255, _language(details), head, body, at
            )
            for (score, at), page, details, head, body in zip(hits, *columns, strict=True)
        ]

    def load(self, matches: Sequence[Match]) -> list[Part | None]:
        return [self._part_at(match.address) for match in matches]

    def languages(self) -> Sequence[str]:
        return self._languages

    def frequencies(self, field: str, tokens: Sequence[str]) -> Mapping[str, int]:
        return {token: self._searcher.doc_freq(field, token) for token in tokens}

    def completions(self, start: str, count: int) -> Sequence[str]:
        return [word for word, _ in self._searcher.terms_with_prefix("words", start, limit=count)]

    def similar_words(self, word: str, distance: int) -> Sequence[str]:
        # Tantivy finds the parts that have such a word, but does not say which word it is.
        query = Query.fuzzy_term_query(SCHEMA, "words", word, distance)
        hits = self._searcher.search(query, _PARTS_READ_FOR_A_TYPO, count=False).hits
        parts = (self._part_at(address) for _, address in hits)
        texts = " ".join(text for part in parts for text in (part.title, part.text, *part.headings))
        found = process.extract(
            word, set(spaced(texts).split()), scorer=OSA.distance, score_cutoff=distance, limit=None
        )
        return sorted(each[0] for each in found)

    @cached_property
    def _languages(self) -> list[str]:
        found = self._searcher.terms_with_prefix("language", "")
        return ["" if code == "none" else code for code, _ in found]

    def _part_at(self, address: object) -> Part:
        return Part(*json.loads(self._searcher.doc(address)["shown"][0]))  # type: ignore[arg-type]


def _language(details: int) -> str:
    return (details & 0xFFFFFF).to_bytes(3).decode().rstrip()


def _query(clause: Clause) -> Query:
    if isinstance(clause, Phrase):
        if " " in clause.tokens:
            query = Query.phrase_query(SCHEMA, clause.field, [*clause.tokens.split()])
        else:
            query = Query.term_query(SCHEMA, clause.field, clause.tokens, "freq")
        return query if clause.weight == 1 else Query.boost_query(query, clause.weight)
    if isinstance(clause, Equals):
        term = Query.term_query(SCHEMA, clause.field, clause.value, "basic")
        return Query.const_score_query(term, clause.score)
    if isinstance(clause, Best):
        queries = [_query(inner) for inner in clause.clauses]
        return queries[0] if len(queries) == 1 else Query.disjunction_max_query(queries)
    return Query.boolean_query(
        [(Occur.Must, _query(inner)) for inner in clause.must]
        + [(Occur.Should, _query(inner)) for inner in clause.should]
        + [(Occur.MustNot, _query(inner)) for inner in clause.must_not]
    )
