"""Handles entities that their connector no longer finds, after a removal or a site redesign."""

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.stores.records.mongo_records import Records


def drop_stale_entities(records: Records, crawler: Crawler) -> bool:
    """Delete the entities that their connector no longer finds. Return whether any were deleted.

    They are deleted only if the connector still matches another page that is at least as recent.
    Otherwise a redesign may have broken the connector.
    """
    if (
        not crawler.options.connector
        or records.marks.count(crawler.id)
        or records.executions.unfinished_of(crawler)
    ):
        return False
    dropped = False
    for source in {connector.label for connector in crawler.options.connector}:
        if stale := records.entities.pages_of(crawler.id, source, stale=True):
            working = records.entities.pages_of(crawler.id, source, stale=False)
            last_match = max(records.pages.last_read_in(crawler.id, working).values(), default=0)
            read_in = records.pages.last_read_in(crawler.id, stale)
            if emptied := [url for url, serial in read_in.items() if serial <= last_match]:
                records.marks.mark(crawler.id, emptied)  # This removes them from the index too.
                records.entities.delete_stale(crawler.id, source, emptied)
                dropped = True
    return dropped


def connector_warnings(records: Records, crawler: Crawler) -> list[str]:
    warnings = []
    for source in dict.fromkeys(connector.label for connector in crawler.options.connector):
        warning = f"The connector {source!r} of {crawler.name} matches nothing"
        if kept := records.entities.count(crawler.id, source, stale=True):
            warnings.append(f"{warning} any more; its {kept:,} entities are kept.")
        elif not records.entities.count(crawler.id, source, stale=False):
            warnings.append(f"{warning}.")
    return warnings
