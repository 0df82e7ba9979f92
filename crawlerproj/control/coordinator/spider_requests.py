"""Finds the requests of a user's spider that are still to be run."""

from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.task import RequestTask
from crawlerproj.stores.records.mongo_records import Records


def split_requests(
    records: Records, execution: Execution
) -> tuple[list[RequestTask], list[RequestTask]]:
    """Return the saved requests that have a row, and those that have none."""
    recorded: list[RequestTask] = []
    unrecorded: list[RequestTask] = []
    if execution.crawler.spider:
        keys = records.rows.recorded_keys(execution.id)
        for task in records.requests.of_execution(execution.id):
            (recorded if task.key in keys else unrecorded).append(task)
    return recorded, sorted(unrecorded, key=lambda task: task.made_at)


def unrecorded_requests(records: Records, execution: Execution) -> list[RequestTask]:
    only_requests = not execution.crawler.has_strategy
    if only_requests and records.requests.total(execution.id) == records.rows.total(execution.id):
        return []
    return split_requests(records, execution)[1]
