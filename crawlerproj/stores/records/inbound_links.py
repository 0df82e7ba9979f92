"""Finds the pages that lead to a URL.

An index on links would slow every crawl, so each query scans a crawler's pages. A large crawler's
summary spares most readers that.
"""

import re
from collections.abc import Collection, Container, Iterator

from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.page import Page, version_of
from crawlerproj.stores.records.database import Database, Document, owned_by, streamed
from crawlerproj.stores.records.page_documents import decode_page

_FIELDS = ("content.links", "passing_links", "withheld_links", "row.redirects_to")


class Links:
    def __init__(self, database: Database) -> None:
        self._pages = database.pages

    def pages_read_by(self, execution: Execution) -> Iterator[Page]:
        return self._find(execution, {})

    def with_trap_streak(self, execution: Execution, streak: int) -> Iterator[Page]:
        return self._find(execution, {"trail": re.compile(f"^{streak}\\.")})

    def leading_to(
        self, execution: Execution, urls: Collection[str], *, any_query: bool
    ) -> Iterator[Page]:
        patterns = (re.compile(f"^{re.escape(url.partition('?')[0])}(\\?|$)") for url in urls)
        wanted = {"$in": list(patterns if any_query else urls)}
        shown = {"content.images": {"$elemMatch": {"0": {"$in": list(urls)}}}}
        offered = {"action_links": {"$elemMatch": {"0": wanted}}}
        return self._find(
            execution, {"$or": [shown, offered, *({field: wanted} for field in _FIELDS)]}
        )

    def actions_among(self, execution: Execution, urls: Container[str]) -> dict[str, str]:
        """Return the markup sign of each of these URLs that a page marks as an action link."""
        pages = self._find(execution, {"action_links.0": {"$exists": True}})
        return {url: sign for page in pages for url, sign in page.action_links or () if url in urls}

    def _find(self, execution: Execution, query: Document) -> Iterator[Page]:
        first = version_of(execution.serial, second_visit=False)
        query = owned_by(execution.crawler.id) | {"version": {"$gte": first}} | query
        return map(decode_page, streamed(self._pages.find(query, batch_size=500).sort("_id")))
