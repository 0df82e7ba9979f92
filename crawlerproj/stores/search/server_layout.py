"""Maps pages to the documents of an OpenSearch or Elasticsearch index.

Each part is a document, and one more for each page says how many parts it has. All carry the page's
`seq` as their version, so a slow writer overwrites nothing. It can only add parts beyond the page's
end: a search leaves those out, and each writer deletes them. A removed page keeps its own document,
because the server forgets the version of a deleted one.
"""

from collections.abc import Iterator, Sequence

from crawlerproj.stores.search.index_contract import IndexedPage
from crawlerproj.stores.search.parts import LAYOUT, digest, folders_of, parts_of, vector_key
from crawlerproj.stores.search.server_client import Json
from crawlerproj.stores.search.server_documents import CRAWLER, Documents

_LONGEST_TOKEN = 100  # The server's tokenizer would cut one of more than 255 characters in two.
# Many parts have no title.
_USUAL_LENGTHS = {"title": 2, "text": 120, "words": 120, "fragments": 200}
_DELETED_AT_ONCE = 5000
# This is BM25 without the server's statistics, which all crawlers would share. A query brings its
# words' rarity as a boost.
_SIMILARITY = (
    "return query.boost * 2.2 * doc.freq / (doc.freq + 0.3 + 0.9 * doc.length / {usual_length});"
)


def definition(generation: str) -> Json:
    label = {"type": "keyword", "doc_values": False}
    similarities = {
        field: {"type": "scripted", "script": {"source": _SIMILARITY.format(usual_length=length)}}
        for field, length in _USUAL_LENGTHS.items()
    }
    texts = {
        field: {"type": "text", "analyzer": "whitespace", "similarity": field}
        for field in _USUAL_LENGTHS
    }
    texts["text"]["index_options"] = texts["fragments"]["index_options"] = "freqs"
    return {
        "settings": {"index": {"gc_deletes": "0s", "similarity": similarities}},
        "mappings": {
            "_meta": {"layout": LAYOUT, "generation": generation},
            "_routing": {"required": True},
            "_source": {"includes": ["shown", "vocabulary", "parts"]},
            "dynamic": False,
            "properties": {
                **dict.fromkeys((CRAWLER, "folder", "type", "whole_title", "vector"), label),
                **{field: {"type": "keyword"} for field in ("key", "language")},
                **{field: {"type": "long"} for field in ("seq", "slot")},
                "details": {"type": "keyword", "index": False},
                **texts,
            },
        },
    }


def term_of(crawler: str, token: str) -> str:
    """Put the crawler before a token, which gives each crawler a dictionary of its own."""
    return f"{crawler}:{token[:_LONGEST_TOKEN]}"


def part_name(key: object, slot: int) -> str:
    return f"{key}-{slot}"


def write_pages(documents: Documents, pages: Sequence[IndexedPage]) -> None:
    documents.client.bulk(action for page in pages for action in _actions(documents, page))


def delete_leftovers(documents: Documents, pages: Sequence[IndexedPage]) -> None:
    """Delete the parts that remain of these pages' earlier versions."""
    current = documents.get([digest(page.url) for page in pages], ["parts"])
    in_use = [page["_version"] for page in current.values() if page["_source"]["parts"]]
    must: list[Json] = [
        {"terms": {"key": list(current)}},
        {"bool": {"must_not": {"terms": {"seq": in_use}}}},
    ]
    order = [{field: {"unmapped_type": "long"}} for field in ("seq", "slot")]
    options: Json = {"size": _DELETED_AT_ONCE, "sort": order}
    while found := documents.hits(must, options):
        # The version spares the parts of a newer page that another writer has not finished.
        documents.client.bulk(
            documents.deleting(name, current[name.partition("-")[0]]["_version"])
            for name in map(documents.name_of, found)
        )
        options["search_after"] = found[-1]["sort"]


def _actions(documents: Documents, page: IndexedPage) -> Iterator[bytes]:
    key, parts = digest(page.url), parts_of(page)
    of_the_page = {"key": key, "folder": folders_of(page.url), "seq": page.seq}
    for slot, indexed in enumerate(parts):
        tokens = {field: text.split() for field, text in indexed.searched_fields().items()}
        head, body = map(vector_key, indexed.passages)
        document = {
            **of_the_page,
            **indexed.labels(),
            **{
                field: " ".join([term_of(documents.crawler, token) for token in each])
                for field, each in tokens.items()
            },
            "slot": slot,
            "details": f"{body:x} {head:x} {page.seq:x} {indexed.role:x} {indexed.part.language}",
            "shown": indexed.part,
            "vocabulary": " ".join(dict.fromkeys(tokens["words"])),
        }
        yield documents.writing(part_name(key, slot), page.seq, document)
    yield documents.writing(key, page.seq, {"parts": len(parts)})
