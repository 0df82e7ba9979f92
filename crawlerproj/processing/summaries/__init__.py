"""Summaries of large crawlers, which spare `why`, `broken` and the console a reading of it all.

A summary is only a shortcut. Without one that is up to date, a reader goes to the records, and asks
a processor for a new one.
"""

from contextlib import suppress

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.stores.records.mongo_records import Records

LARGE = 2000  # With fewer tasks and occurrences of entities, reading them all is quick.
MOST_NEWER = 1000  # So many pages or entities may have changed since a summary that is used.


def has_many_pages(records: Records, crawler: str) -> bool:
    return records.pages.has_at_least(crawler, LARGE)


def request_summaries(records: Records, crawler: str, *, of_pages: bool = False) -> None:
    """Ask for them if the crawler is large. With `of_pages`, many entities do not make it so."""
    with suppress(Unavailable):  # A reader goes on while MongoDB takes no writes.
        if has_many_pages(records, crawler) or (
            not of_pages and records.entities.has_at_least(crawler, LARGE)
        ):
            records.summaries.request(crawler)
