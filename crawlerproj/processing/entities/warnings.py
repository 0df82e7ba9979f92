"""Says which of a crawler's connectors find nothing."""

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.stores.records.mongo_records import Records


def connector_warnings(records: Records, crawler: Crawler) -> list[str]:
    warnings = []
    for source in dict.fromkeys(connector.label for connector in crawler.options.connector):
        warning = f"The connector {source!r} of {crawler.name} matches nothing"
        if kept := records.entities.count(crawler.id, source, stale=True):
            warnings.append(f"{warning} any more; its {kept:,} entities are kept.")
        elif not records.entities.count(crawler.id, source, stale=False):
            warnings.append(f"{warning}.")
    return warnings
