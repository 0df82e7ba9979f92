"""Maps pages and query clauses to OpenSearch and Elasticsearch.

A page is one document with its parts nested in it, so one version number guards the page and its
entities together. A removed page stays as a document without parts: the server remembers the
version of a deleted document only briefly, after which a slow writer could bring the page back.
"""

import json
from collections.abc import Sequence

from crawlerproj.stores.search.clauses import Clause, Equals, Match, Phrase
from crawlerproj.stores.search.index_contract import IndexedPage
from crawlerproj.stores.search.parts import LAYOUT, Part, digest, parts_of
from crawlerproj.stores.search.server_client import Json, ServerClient

CRAWLER = "crawlerproj_crawler"  # This field's name also marks an index as ours.
_MOST_PARTS = 2001  # This allows for the page itself and the most entities that a page can yield.


def definition(generation: str) -> Json:
    words = {"type": "text", "analyzer": "stemmed"}
    label = {"type": "keyword", "doc_values": False}
    return {
        "settings": {
            "index": {"max_inner_result_window": _MOST_PARTS, "gc_deletes": "0s"},
            "analysis": {
                "filter": {"porter2": {"type": "stemmer", "language": "porter2"}},
                "analyzer": {"stemmed": {"tokenizer": "whitespace", "filter": ["porter2"]}},
            },
        },
        "mappings": {
            "_meta": {"layout": LAYOUT, "generation": generation},
            "_routing": {"required": True},
            "dynamic": False,
            "properties": {
                CRAWLER: {"type": "keyword"},
                "page": {"type": "keyword"},
                "parts": {
                    "type": "nested",
                    "properties": {
                        "type": label,
                        "role": label,
                        "whole_title": label,
                        "title": words,
                        "text": words,
                    },
                },
            },
        },
    }


def action(verb: str, crawler: str, id: str, version: int, document: Json | None = None) -> bytes:
    # An equal version is let through, so that pages can be written again right after a drop.
    target = {"_id": id, "routing": crawler, "version": version, "version_type": "external_gte"}
    lines = [{verb: target}] if document is None else [{verb: target}, document]
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines).encode()


def page_action(crawler: str, page: IndexedPage) -> bytes:
    key, parts = digest(page.url), parts_of(page)
    document = {
        CRAWLER: crawler,
        "page": key,
        "parts": [part.searched_fields() for part in parts],
        "url": parts[0].url if parts else None,
        "shown": [part[1:] for part in parts],
    }
    return action("index", crawler, f"{crawler}-{key}", page.seq, document)


def search(client: ServerClient, crawler: str, must: list[Json], options: Json) -> list[Json]:
    """Search one crawler's documents. Every search goes through here, so none sees another's."""
    query = {"bool": {"filter": {"term": {CRAWLER: crawler}}, "must": must}}
    answer = client.call(
        "POST",
        # The preference keeps a crawler on one replica, since replicas score a little differently.
        f"/_search?routing={crawler}&preference={crawler}&allow_partial_search_results=false",
        {"query": query, "version": True, "_source": False, "track_total_hits": False, **options},
    )
    return list(answer.get("hits", {}).get("hits", []))


class ServerFinder:
    def __init__(self, client: ServerClient, crawler: str) -> None:
        self._client = client
        self._crawler = crawler

    def best(self, clause: Clause, count: int, *, one_per_page: bool) -> list[Match]:
        # Fetching `count` pages is enough: the best `count` parts all lie in the pages that rank
        # highest by their best part.
        nested = {
            "path": "parts",
            "query": _query(clause),
            "score_mode": "max",
            "ignore_unmapped": True,
            "inner_hits": {
                "_source": False,
                "size": 1 if one_per_page else min(count, _MOST_PARTS),
            },
        }
        order = ["_score", {"page": {"order": "asc", "unmapped_type": "keyword"}}]
        pages = search(
            self._client, self._crawler, [{"nested": nested}], {"size": count, "sort": order}
        )
        matches = [
            Match(part["_score"], page["_id"], part["_nested"]["offset"], page["_version"])
            for page in pages
            for part in page["inner_hits"]["parts"]["hits"]["hits"]
        ]
        if not one_per_page:
            matches.sort(key=lambda match: (-match.score, match.page))
        return matches[:count]

    def load(self, matches: Sequence[Match]) -> list[Part | None]:
        if not matches:
            return []
        ids = sorted({str(match.page) for match in matches})
        options = {"size": len(ids), "_source": ["url", "shown"]}
        pages = search(self._client, self._crawler, [{"ids": {"values": ids}}], options)
        sources = {(page["_id"], page["_version"]): page["_source"] for page in pages}
        return [
            Part(source["url"], *source["shown"][match.slot])
            if (source := sources.get((match.page, match.address)))
            else None
            for match in matches
        ]


def _query(clause: Clause) -> Json:
    if isinstance(clause, Equals):
        term = {"term": {f"parts.{clause.field}": clause.value}}
        return {"constant_score": {"filter": term, "boost": clause.score}}
    if isinstance(clause, Phrase):
        phrase = {"query": clause.tokens, "boost": clause.weight}
        return {"match_phrase": {f"parts.{clause.field}": phrase}}
    return {
        "bool": {
            "must": [_query(inner) for inner in clause.must],
            "should": [_query(inner) for inner in clause.should],
            "must_not": [_query(inner) for inner in clause.must_not],
            "boost": clause.weight,
        }
    }
