"""Stores the items of users' spiders, each under its task and its place in that task's output."""

from collections.abc import Collection, Iterator, Sequence
from hashlib import blake2b

from pymongo import DeleteMany

from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.item import ItemBatch, StoredItem
from crawlerproj.stores.records.database import (
    Database,
    Document,
    insert_once,
    owned_after,
    owned_by,
    owned_id,
    paged,
    reports_outages,
)


class SpiderItems:
    """An execution owns its items. With `parse_page` the crawler does, since they outlast a run."""

    def __init__(self, database: Database) -> None:
        self._items = database.spider_items

    @reports_outages
    def write(self, batches: Sequence[tuple[Execution, ItemBatch]]) -> None:
        """Store the items. If a task has run before, its latest items replace the earlier ones."""
        documents = [
            (prefix, document)
            for execution, batch in batches
            for prefix in [_prefix(execution, batch)]
            for document in _documents(prefix, execution, batch)
        ]
        taken = insert_once(self._items, [document for _, document in documents])
        if repeated := {documents[position][0] for position in taken}:
            self._items.bulk_write([DeleteMany(owned_by(prefix)) for prefix in repeated])
            insert_once(self._items, [d for prefix, d in documents if prefix in repeated])

    @reports_outages
    def forget_pages(self, crawler: str, urls: Collection[str], *, before: int) -> None:
        """Delete the items that these pages gave in the executions before a serial."""
        older = {"serial": {"$lt": before}}
        if urls:
            self._items.bulk_write([DeleteMany(owned_by(_page(crawler, u)) | older) for u in urls])

    def of(
        self, execution: Execution, *, only_its_own: bool = False, after: str = "", most: int = 0
    ) -> Iterator[StoredItem]:
        """Yield the items in a fixed order.

        With `parse_page`, those are the items of all current pages, unless `only_its_own` is set.
        """
        owner = _owner(execution)
        query = owned_after(owner, after) | _by(execution, only_its_own)
        for document in paged(self._items, query, most=most):
            yield StoredItem(document["_id"][len(owner) + 1 :], document["url"], document["item"])

    @reports_outages
    def count(self, execution: Execution, *, only_its_own: bool = False) -> int:
        query = owned_by(_owner(execution)) | _by(execution, only_its_own)
        return self._items.count_documents(query)

    @reports_outages
    def delete_all(self, owner: str) -> None:
        self._items.delete_many(owned_by(owner))


def _owner(execution: Execution) -> str:
    return execution.crawler.id if execution.crawler.has_strategy else execution.id


def _by(execution: Execution, only_its_own: bool) -> Document:
    return {"serial": execution.serial} if only_its_own else {}


def _page(crawler: str, url: str) -> str:
    return owned_id(crawler, blake2b(url.encode(), digest_size=12).hexdigest())


def _prefix(execution: Execution, batch: ItemBatch) -> str:
    if not execution.crawler.has_strategy:
        return owned_id(execution.id, batch.source)
    page = _page(execution.crawler.id, batch.page or "")
    return owned_id(page, f"{execution.serial}-{batch.source}")


def _documents(prefix: str, execution: Execution, batch: ItemBatch) -> Iterator[Document]:
    for position, item in enumerate(batch.items):
        yield {
            "_id": owned_id(prefix, f"{position:08}"),
            "serial": execution.serial,
            "url": batch.url,
            "item": item,
        }
