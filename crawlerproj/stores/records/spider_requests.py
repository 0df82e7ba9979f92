"""Stores the requests of users' spiders. The frontier holds only their keys and URLs."""

from collections.abc import Collection, Iterator, Sequence

from pymongo import UpdateOne

from crawlerproj.core.model.task import Kind, RequestTask
from crawlerproj.stores.records.database import (
    Database,
    Document,
    insert_once,
    owned_among,
    owned_by,
    owned_id,
    paged,
    reports_outages,
)

_FIELDS = (
    *("url", "depth", "found_on", "kind", "key", "priority"),
    *("method", "payload", "private", "made_at", "page", "refusal"),
)


class SpiderRequests:
    def __init__(self, database: Database) -> None:
        self._requests = database.spider_requests

    @reports_outages
    def add(self, execution: str, tasks: Sequence[RequestTask]) -> None:
        """Store each request once. Of two with the same key, the first one stays."""
        documents = [
            {"_id": owned_id(execution, task.key), **{f: getattr(task, f) for f in _FIELDS}}
            for task in tasks
        ]
        insert_once(self._requests, documents)

    @reports_outages
    def revise(self, execution: str, tasks: Sequence[RequestTask]) -> None:
        """Replace the payloads of requests that are to be tried again."""
        changes = [
            UpdateOne({"_id": owned_id(execution, task.key)}, {"$set": {"payload": task.payload}})
            for task in tasks
        ]
        if changes:
            self._requests.bulk_write(changes)

    @reports_outages
    def find(self, execution: str, keys: Collection[str]) -> dict[str, RequestTask]:
        found = (
            self._requests.find({"_id": ids}, batch_size=len(keys) + 1)
            for ids in owned_among(execution, keys)
        )
        return {document["key"]: _decode(document) for batch in found for document in batch}

    def of_execution(self, execution: str) -> Iterator[RequestTask]:
        """Yield the execution's requests without their payloads."""
        return map(_decode, paged(self._requests, owned_by(execution), fields={"payload": False}))

    @reports_outages
    def for_url(self, execution: str, url: str) -> RequestTask | None:
        document = self._requests.find_one(owned_by(execution) | {"url": url}, {"payload": False})
        return _decode(document) if document else None

    @reports_outages
    def total(self, execution: str) -> int:
        return self._requests.count_documents(owned_by(execution))

    @reports_outages
    def delete_all(self, execution: str) -> None:
        self._requests.delete_many(owned_by(execution))


def _decode(document: Document) -> RequestTask:
    del document["_id"]
    document["kind"] = Kind(document["kind"])
    return RequestTask(**document)
