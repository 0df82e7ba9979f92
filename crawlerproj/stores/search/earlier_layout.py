"""Answers from the Tantivy index of an earlier release, while its successor is being built."""

from pathlib import Path
from typing import Self

from tantivy import Filter, Index, Query, TextAnalyzerBuilder, Tokenizer

from crawlerproj.core.model.entity import SITE_TYPES
from crawlerproj.core.model.search import Hit, SearchRequest
from crawlerproj.stores.search.parts import lies_under
from crawlerproj.stores.search.questions import read_question
from crawlerproj.stores.search.snippets import Wanted, snippet

_PARTS_FOR_EACH_HIT = 10


class EarlierIndex:
    """It has whole pages and English stems, and so finds keywords only."""

    def __init__(self, index: Index) -> None:
        stemmer = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stemmer("english"))
        index.register_tokenizer("stemmer", stemmer.build())
        self._index, self._searcher = index, index.searcher()
        marks = Query.regex_query(index.schema, "key", "position-.*")
        hits = self._searcher.search(marks, 1).hits
        self.position = int(self._searcher.doc(hits[0][1])["position"][0]) if hits else 0

    @classmethod
    def at(cls, path: Path) -> Self:
        index = Index.open(str(path))
        index.config_reader("manual")
        return cls(index)

    def search(self, request: SearchRequest) -> list[Hit]:
        words = [word.folded for word in read_question(request.query, ["en"]).words]
        count = request.offset + request.limit
        if not (words and count):
            return []
        query, _ = self._index.parse_query_lenient(
            " ".join(f'"{word}"' for word in words), ["title", "text"], field_boosts={"title": 3}
        )
        hits: dict[object, Hit] = {}
        for score, address in self._searcher.search(query, _PARTS_FOR_EACH_HIT * count).hits:
            document = self._searcher.doc(address)
            url, type, title, text = (value.decode() for value in document["shown"])
            entity = (document.get_first("entity") or b"").decode() or None
            key = (url, request.type and entity)
            if key not in hits and len(hits) < count and _is_wanted(request, url, type):
                shown, highlights = snippet(text or title, Wanted(words, "en"))
                hits[key] = Hit(url, title, shown, highlights, round(score, 4), type, entity)
        return list(hits.values())[request.offset :]


def _is_wanted(request: SearchRequest, url: str, type: str) -> bool:
    return (
        (type == request.type if request.type else type not in SITE_TYPES)
        and (not request.under or lies_under(url, request.under))
        and (request.allows is None or request.allows(url))
    )
