"""Stores each page's text.

In `seq` order, the texts are also the log that search indexes follow.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pymongo import ReplaceOne

from crawlerproj.core.model.page import Extraction
from crawlerproj.core.model.search import Heading
from crawlerproj.stores.records.copies import ComparedPage
from crawlerproj.stores.records.database import (
    Database,
    Document,
    owned_by,
    owned_id,
    paged,
    reports_outages,
)

_BATCH = 500
_BATCH_CHARACTERS = 20_000_000


class Text(NamedTuple):
    url: str
    seq: int
    # The extraction, without its entities. It is None for a page that was removed.
    extraction: Extraction | None
    searchable: Sequence[Sequence[str]] = ()  # The id, type, title and text of each entity.
    compared: ComparedPage | None = None  # It is only written.


class Texts:
    def __init__(self, database: Database) -> None:
        self._texts = database.texts

    @reports_outages
    def write(self, crawler: str, texts: Sequence[Text]) -> None:
        """Write the texts in order, so that a reader of the log misses none.

        A text never replaces one with a later `seq`.
        """
        documents = [_encode(crawler, text) for text in texts]
        ids = [document["_id"] for document in documents]
        present = self._texts.distinct("_id", {"_id": {"$in": ids}})
        # An insert costs far less than an upsert, and a first crawl is all inserts.
        if documents and not present:
            self._texts.insert_many(documents)
        elif documents:
            # An upsert has to name the shard key, which is the crawler.
            self._texts.bulk_write(
                [
                    ReplaceOne(
                        {"_id": d["_id"], "crawler": crawler, "seq": {"$lte": d["seq"]}},
                        d,
                        upsert=True,
                    )
                    for d in documents
                ]
            )

    def after(self, crawler: str, seq: int, at_once: int = _BATCH) -> Iterator[list[Text]]:
        while batch := self._batch_after(crawler, seq, at_once):
            yield batch
            seq = batch[-1].seq

    @reports_outages
    def last_seq(self, crawler: str) -> int:
        last = self._texts.find_one({"crawler": crawler}, {"seq": 1, "_id": 0}, sort=[("seq", -1)])
        return int(last["seq"]) if last else 0

    @reports_outages
    def count_after(self, crawler: str, seq: int) -> int:
        return self._texts.count_documents({"crawler": crawler, "seq": {"$gt": seq}})

    @reports_outages
    def hidden_after(self, crawler: str, seq: int) -> dict[str, bool | None]:
        """Tell of each text after `seq` whether it is a notice, a duplicate (False) or neither.

        From the start of the log, those that are neither are left out.
        """
        hidden = {"$or": [{"duplicate_of": {"$gt": ""}}, {"notice": {"$gt": ""}}]}
        query = {"crawler": crawler, "seq": {"$gt": seq}} | ({} if seq else hidden)
        return {
            text["_id"]: "notice" in text if len(text) > 1 else None
            for text in self._texts.find(query, ["notice", "duplicate_of"])
        }

    @reports_outages
    def find(self, crawler: str, urls: Sequence[str]) -> dict[str, Extraction]:
        query = {"_id": {"$in": [owned_id(crawler, url) for url in urls]}}
        found = map(_decode, self._texts.find(query, {"searchable": False}))
        return {text.url: text.extraction for text in found if text.extraction}

    @reports_outages
    def add_problem(self, crawler: str, url: str, reason: str, detail: str) -> None:
        """Add a problem to a text that is already written. The text's next version clears it."""
        change = {"$addToSet": {"problems": [reason, detail]}, "$set": {"troubled_for": crawler}}
        self._texts.update_one({"_id": owned_id(crawler, url)}, change)

    def problems(self, crawler: str, *, from_url: str = "") -> Iterator[tuple[str, str, str]]:
        """Yield the URL, reason and detail of each problem with a crawler's texts."""
        query = {"troubled_for": crawler, "_id": {"$gte": owned_id(crawler, from_url)}}
        for text in paged(self._texts, query, fields=["problems"]):
            for reason, detail in text["problems"]:
                yield text["_id"].partition(" ")[2], reason, detail

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._texts.delete_many(owned_by(crawler))

    @reports_outages
    def _batch_after(self, crawler: str, seq: int, most: int) -> list[Text]:
        batch, size = [], 0
        query = {"crawler": crawler, "seq": {"$gt": seq}}
        with self._texts.find(query, batch_size=most + 1).sort("seq").limit(most) as cursor:
            for document in cursor:
                batch.append(_decode(document))
                if (size := size + len(document.get("text", ""))) > _BATCH_CHARACTERS:
                    break
        return batch


_FIELDS = ("title", "description", "text", "facts", "problems")
_RARE_FIELDS = ("is_list", "duplicate_of", "notice", "headings", "language")


def _encode(crawler: str, text: Text) -> Document:
    document: Document = {"_id": owned_id(crawler, text.url), "crawler": crawler, "seq": text.seq}
    if extraction := text.extraction:
        document |= {name: getattr(extraction, name) for name in _FIELDS}
        document |= {name: value for name in _RARE_FIELDS if (value := getattr(extraction, name))}
        document |= text.compared.fields(crawler) if text.compared else {}
        document["searchable"] = text.searchable
        if extraction.problems:
            document["troubled_for"] = crawler
    return document


def _decode(document: Document) -> Text:
    fields = {name: document[name] for name in _FIELDS + _RARE_FIELDS if name in document}
    fields["headings"] = [Heading(*heading) for heading in fields.get("headings", ())]
    extraction = Extraction(**fields) if "text" in document else None
    url = document["_id"].partition(" ")[2]
    return Text(url, document["seq"], extraction, document.get("searchable", ()))
