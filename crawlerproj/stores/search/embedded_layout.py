"""Maps page parts, the log position and query clauses to a Tantivy index."""

from collections.abc import Sequence

from tantivy import Document, IndexWriter, Occur, Query, SchemaBuilder, Searcher

from crawlerproj.stores.search.clauses import Clause, Equals, Match, Phrase, distinct
from crawlerproj.stores.search.index_contract import IndexedPage
from crawlerproj.stores.search.parts import LAYOUT, Part, digest, parts_of
from crawlerproj.stores.search.words import stems

STEMMER = "stemmer"
_POSITION = f"position-{LAYOUT}"
SCHEMA = (
    SchemaBuilder()
    .add_text_field("key", tokenizer_name="raw", index_option="basic")
    .add_text_field("type", tokenizer_name="raw", index_option="basic")
    .add_text_field("role", tokenizer_name="raw", index_option="basic")
    .add_text_field("whole_title", tokenizer_name="raw", index_option="basic")
    .add_text_field("title", tokenizer_name=STEMMER)
    .add_text_field("text", tokenizer_name=STEMMER)
    .add_unsigned_field("page", fast=True)
    .add_unsigned_field("slot", fast=True)
    .add_unsigned_field("position", stored=True)
    .add_bytes_field("shown", stored=True)
    .add_bytes_field("entity", stored=True)
    .build()
)


def write_batch(writer: IndexWriter, pages: Sequence[IndexedPage]) -> None:
    """Write the pages and the new log position.

    The position is a document too, so one commit saves both.
    """
    for page in pages:
        key = digest(page.url)
        writer.delete_documents_by_term("key", key)
        for slot, part in enumerate(parts_of(page)):
            document = Document()
            for name, value in {"key": key, **part.searched_fields()}.items():
                document.add_text(name, value)
            document.add_unsigned("page", int(key[:16], 16))
            document.add_unsigned("slot", slot)
            for value in (part.url, part.type, part.title, part.text):
                document.add_bytes("shown", value.encode())
            if part.entity is not None:
                document.add_bytes("entity", part.entity.encode())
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

    def best(self, clause: Clause, count: int, *, one_per_page: bool) -> list[Match]:
        # Tantivy neither groups by page nor orders ties alike before and after a merge. So read on
        # until everything that ties with the last wanted match has been seen.
        query, window = _query(clause), 2 * count + 20
        while True:
            seen = self._top(query, window)
            best = distinct(seen, one_per_page=one_per_page)[:count]
            if len(seen) < window or (len(best) == count and seen[-1].score < best[-1].score):
                return best
            window *= 8

    def load(self, matches: Sequence[Match]) -> list[Part | None]:
        parts: list[Part | None] = []
        for match in matches:
            document = self._searcher.doc(match.address)
            url, type, title, text = (value.decode() for value in document["shown"])
            entity = document.get_first("entity")
            parts.append(Part(url, type, None if entity is None else entity.decode(), title, text))
        return parts

    def _top(self, query: Query, count: int) -> list[Match]:
        hits = self._searcher.search(query, count, count=False).hits
        addresses = [address for _, address in hits]
        pages = self._searcher.fast_field_values("page", addresses)
        slots = self._searcher.fast_field_values("slot", addresses)
        matches = [
            Match(round(score, 4), int(page or 0), int(slot or 0), address)
            for (score, address), page, slot in zip(hits, pages, slots, strict=True)
        ]
        return sorted(matches, key=lambda match: (-match.score, match.page, match.slot))


def _query(clause: Clause) -> Query:
    if isinstance(clause, Equals):
        term = Query.term_query(SCHEMA, clause.field, clause.value, "basic")
        return Query.const_score_query(term, clause.score)
    if not isinstance(clause, Phrase):
        query = Query.boolean_query(
            [(Occur.Must, _query(inner)) for inner in clause.must]
            + [(Occur.Should, _query(inner)) for inner in clause.should]
            + [(Occur.MustNot, _query(inner)) for inner in clause.must_not]
        )
    elif len(terms := stems(clause.tokens)) > 1:
        query = Query.phrase_query(SCHEMA, clause.field, [*terms])
    else:
        query = Query.term_query(SCHEMA, clause.field, "".join(terms), "freq")
    return Query.boost_query(query, clause.weight)
