"""Admits the tasks that pages and sitemaps lead to, for the worker and for a rebuild alike."""

from asyncio import to_thread
from datetime import UTC, datetime

from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.admission import Admission
from crawlerproj.core.policy.fast_pass import new_or_hinted
from crawlerproj.stores.frontier.messages import Build
from crawlerproj.stores.frontier.redis_frontier import Frontier
from crawlerproj.stores.records.mongo_records import Records


async def offer(
    frontier: Frontier,
    records: Records,
    worker: str,
    execution: Execution,
    build: Build,
    tasks: list[Task],
    *,
    scope_moved: bool = False,
) -> None:
    if execution.is_fast and tasks:
        tasks = await to_thread(_worth_a_pass, records, execution, tasks)
    by_domain = execution.crawler.options.any_site
    await frontier.admit(worker, build, tasks, scope_moved=scope_moved, by_domain=by_domain)


async def save_scope_moves(records: Records, execution: str, admission: Admission) -> bool:
    """Record where start URLs have moved the scope to, and return whether any had."""
    moved = False
    while moves := list(admission.unsaved_moves):
        await to_thread(records.executions.save_scope_moves, execution, moves)
        del admission.unsaved_moves[: len(moves)]
        moved = True
    return moved


def _worth_a_pass(records: Records, execution: Execution, tasks: list[Task]) -> list[Task]:
    """Keep the tasks whose URLs are new, or which a sitemap says have changed."""
    visits = records.revisits.last_visits(execution.crawler.id, [t.url for t in tasks if t.counts])
    now, least_s = datetime.now(UTC).timestamp(), execution.crawler.options.fast_crawl_s
    return new_or_hinted(tasks, visits, now=now, least_s=least_s)
