"""Answers from the server's index of an earlier release, while its successor is being built."""

from typing import Self

from crawlerproj.core.model.entity import SITE_TYPES
from crawlerproj.core.model.search import PAGE, Hit, SearchRequest
from crawlerproj.stores.search.parts import LAYOUT, lies_under
from crawlerproj.stores.search.questions import read_question
from crawlerproj.stores.search.server_client import Json, ServerClient
from crawlerproj.stores.search.server_documents import CRAWLER, Description, Documents, describe
from crawlerproj.stores.search.snippets import Wanted, snippet

_PAGES_FOR_EACH_FILTERED_HIT = 10
_MOST_PAGES, _MOST_PARTS = 10_000, 2000


class EarlierServerIndex:
    """One crawler's share of it. A page is one document, with its entities nested in it."""

    def __init__(self, documents: Documents, description: Description) -> None:
        self._documents = documents
        self._description = description
        self.position = documents.position(description.generation)

    @classmethod
    def at(cls, client: ServerClient, crawler: str) -> Self | None:
        found = describe(client)
        if found and found.is_ours and found.layout < LAYOUT:
            return cls(Documents(client, crawler), found)
        return None

    def search(self, request: SearchRequest) -> list[Hit]:
        words = [word.folded for word in read_question(request.query, ["en"]).words]
        count = request.offset + request.limit
        if not (words and count):
            return []
        size = count * (_PAGES_FOR_EACH_FILTERED_HIT if request.under or request.allows else 1)
        options = {
            "size": min(size, _MOST_PAGES),
            "sort": ["_score", "page"],
            "_source": ["url", "shown"],
        }
        found = [
            (part["_score"], page["_source"], part["_nested"]["offset"])
            for page in self._documents.hits([_query(words, request.type, count)], options)
            if _is_allowed(request, page["_source"]["url"])
            for part in page["inner_hits"]["parts"]["hits"]["hits"]
        ]
        hits = []
        for score, page, slot in sorted(found, key=lambda each: -each[0])[request.offset : count]:
            type, entity, title, text = page["shown"][slot][:4]
            shown, highlights = snippet(text or title, Wanted(words, "en"))
            hits.append(Hit(page["url"], title, shown, highlights, round(score, 4), type, entity))
        return hits

    def drop(self) -> None:
        """Delete the crawler's documents, or the whole index if no other crawler has any."""
        documents, client = self._documents, self._documents.client
        others = {"bool": {"must_not": {"term": {CRAWLER: documents.crawler}}}}
        answer = client.call("POST", "/_count?terminate_after=1", {"query": others})
        is_alone = answer.get("count") == 0 and not answer["_shards"]["failed"]
        if is_alone and not self._description.is_an_alias:
            client.call("DELETE", "")
        elif documents.hits([], {"size": 1}):
            documents.drop(self._description.generation)


def _query(words: list[str], type: str | None, count: int) -> Json:
    phrase = {"type": "phrase", "fields": ["parts.title^3", "parts.text"]}
    anywhere = [{"multi_match": {"query": word, **phrase}} for word in words]
    types = {"terms": {"parts.type": [type] if type else sorted(SITE_TYPES)}}
    wanted = {"must": {"bool": {"should": anywhere}}, "filter" if type else "must_not": types}
    parts = {"_source": False, "size": 1 if type in (None, PAGE) else min(count, _MOST_PARTS)}
    nested = {"path": "parts", "query": {"bool": wanted}, "score_mode": "max", "inner_hits": parts}
    return {"nested": nested}


def _is_allowed(request: SearchRequest, url: str) -> bool:
    is_under = not request.under or lies_under(url, request.under)
    return is_under and (request.allows is None or request.allows(url))
