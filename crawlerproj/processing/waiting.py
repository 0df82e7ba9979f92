"""Which crawlers have work for a processor. Asking loads no parser."""

from crawlerproj.storage.records import Records


def crawlers_to_process(records: Records) -> set[str]:
    return {
        *records.marks.crawlers(),
        *records.executions.crawlers_unsettled(),
        *records.processing.flagged("index_behind"),
    }


def due_for_processing(records: Records) -> list[str]:
    return records.processing.free_among(crawlers_to_process(records))


def due_for_delivery(records: Records) -> list[str]:
    return records.deliveries.free_among(records.changes.crawlers_to_deliver_for())
