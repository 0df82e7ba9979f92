"""Lists the failed and vanished URLs of an execution, with the pages that link to them."""

import heapq
from dataclasses import dataclass
from itertools import islice

from crawlerproj.control.operations.link_sources import LinkSources
from crawlerproj.control.operations.lookups import method_of
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import TaskRow
from crawlerproj.core.policy.redirect_chains import end_of
from crawlerproj.core.policy.removal import FORBIDDEN
from crawlerproj.core.policy.wall_rules import WALLS
from crawlerproj.stores.backends import Backends


@dataclass(frozen=True, slots=True)
class BrokenLink:
    row: TaskRow
    linked_from: list[str]

    def as_json(self) -> dict[str, object]:
        failure = {name: getattr(self.row, name) for name in ("url", "reason", "error", "status")}
        return failure | {"method": method_of(self.row), "linked_from": self.linked_from}


def broken_links(
    backends: Backends, execution: Execution, *, after: str = "", most: int | None = None
) -> list[BrokenLink]:
    """Return each failed or vanished URL, with the pages that link to it, also by redirects."""
    records = backends.records
    of_each_outcome = (
        records.rows.of_execution(execution.id, outcome=outcome, after=after)
        for outcome in (Outcome.FAILED, Outcome.REMOVED)
    )
    rows = heapq.merge(*of_each_outcome, key=lambda row: row.name)
    broken = list(islice((row for row in rows if row.reason not in (*FORBIDDEN, *WALLS)), most))
    if not broken:
        return []
    redirects = records.rows.redirects(execution.id)
    # A link leads to a GET, so any other request has only the page whose callback made it.
    linkable = {row.url for row in broken if method_of(row) == "GET"}
    ends = {u: end for u in [*linkable, *redirects] if (end := end_of(u, redirects)) in linkable}
    sources = LinkSources(records, execution).of_each(ends)
    return [
        BrokenLink(
            row,
            (method_of(row) == "GET" and sources.get(row.url))
            or list(filter(None, [row.found_on])),
        )
        for row in broken
    ]
