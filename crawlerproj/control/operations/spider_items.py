"""Reads the items that a user's spider yielded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from crawlerproj.control.operations.lookups import find_execution
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import NotFound
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.item import StoredItem
from crawlerproj.stores.backends import Backends


@dataclass(frozen=True, slots=True)
class ItemSelection:
    execution: Execution
    only_its_own: bool  # Otherwise `parse_page`'s items of unchanged pages are included.

    def read(self, backends: Backends, *, after: str = "", most: int = 0) -> Iterator[StoredItem]:
        return backends.records.items.of(
            self.execution, only_its_own=self.only_its_own, after=after, most=most
        )


def select_items(backends: Backends, crawler: Crawler, wanted: str | None = None) -> ItemSelection:
    """Select the current items, or those of the execution with the id or number `wanted`."""
    if not crawler.spider:
        raise NotFound(
            f"{crawler.name} has no items, because no Scrapy spider of yours runs it; "
            "`entities` and `export` give what its pages hold"
        )
    execution = find_execution(backends, crawler, wanted)
    if execution.rows_expired and not execution.crawler.has_strategy:
        raise NotFound(f"the items of execution {execution.number} have expired (KEEP_EXECUTIONS)")
    return ItemSelection(execution, only_its_own=wanted is not None)


def fields_of(item: StoredItem) -> dict[str, object]:
    return cast(dict[str, object], item.as_json()["item"])
