"""What is still to be fetched when the links have run out."""

from crawlerproj.coordinator.building import load_admission
from crawlerproj.model.execution import Execution
from crawlerproj.model.task import Kind, Task
from crawlerproj.policy.redirects import left_at_a_gate
from crawlerproj.policy.removal import is_unreached, refusal_of_stored
from crawlerproj.storage.records import Records


def leftovers(records: Records, execution: Execution, *, capped: bool) -> list[Task]:
    tasks: list[Task] = []
    if hops := records.rows.hops(execution.id):
        tasks = left_at_a_gate(hops, records.rows.revisited(execution.id))
    if tasks or capped or execution.number == 1:
        return tasks
    unreached = [
        page for page in records.removals.missed(execution) if is_unreached(page, execution)
    ]
    if not unreached:
        return []
    scope = load_admission(records, execution)[0].scope
    return [
        Task(
            page.row.url,
            max(page.row.depth, 1),
            kind=Kind.IMAGE if page.is_image else Kind.PAGE,
            trail=page.trail,
        )
        for page in sorted(unreached, key=lambda page: page.row.depth)
        if not refusal_of_stored(page, scope)
    ]
