"""Says what is held back of a crawler's entities, and which of its connectors find nothing."""

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.environment import program
from crawlerproj.stores.records.mongo_records import Records


def entity_warnings(records: Records, crawler: Crawler) -> list[str]:
    holds, _ = records.holds.of_crawler(crawler.id)
    warnings = [
        f"A change that would {hold.effect} is held, and the old values stay. "
        f"See: {program()} held {crawler.reference}"
        for hold in holds
        if not hold.is_kept
    ]
    for source in dict.fromkeys(connector.label for connector in crawler.options.connector):
        warning = f"The connector {source!r} of {crawler.name} matches nothing"
        if kept := records.entities.count(crawler.id, source, stale=True):
            warnings.append(f"{warning} any more; its {kept:,} entities are kept.")
        elif not records.entities.count(crawler.id, source, stale=False):
            warnings.append(f"{warning}.")
    return warnings
