"""Starts fast passes between a crawler's full executions, and says what they fetch."""

from asyncio import to_thread
from datetime import UTC, datetime, timedelta

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.task import Kind, Task
from crawlerproj.core.policy.fast_pass import most_urgent
from crawlerproj.core.policy.scope import Scope
from crawlerproj.core.policy.sitemap_rules import rereading_interval_s
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.periodic_jobs import COORDINATOR, JobContext
from crawlerproj.stores.records.mongo_records import Records

_AT_ONCE = 16
_RETRIES = 1  # A later pass tries again.
_SHORTEST_PATIENCE = timedelta(minutes=1)
_LONGEST_SLEEP = timedelta(hours=1)


class FastPasses:
    role = COORDINATOR
    every_s = 0.5

    async def step(self, context: JobContext) -> bool:
        now = datetime.now(UTC)
        due = await to_thread(context.backends.records.crawlers.due_for_fast_pass, now, _AT_ONCE)
        for crawler, state in due:
            if execution := await to_thread(consider_a_pass, context.backends, crawler, state, now):
                context.reconcile_soon(execution, crawler.brand)
        return len(due) == _AT_ONCE


def consider_a_pass(
    backends: Backends, crawler: Crawler, state: dict[str, datetime], now: datetime
) -> str | None:
    records, least = backends.records, timedelta(seconds=crawler.options.fast_crawl_s)
    full = records.executions.latest(crawler)
    running = records.executions.unfinished_of(crawler)
    is_stopped = full is not None and full.passes_stopped
    if (
        running
        and running.is_fast
        and (is_stopped or now - running.created_at > max(3 * least, _SHORTEST_PATIENCE))
    ):
        # One slow site must not keep the others from being watched.
        records.executions.end(running.id, State.CANCELLED)
        records.revisits.give_back(running)
        return running.id
    if full is None or full.ended_at is None or running or is_stopped:
        records.crawlers.schedule_fast_pass(crawler, now + min(least / 4, timedelta(minutes=1)))
        return None
    if "primed_at" not in state and full.crawler.options.fast_crawl != crawler.options.fast_crawl:
        records.revisits.make_due(crawler.id, max(full.ended_at + least, now))
    pages_at = records.revisits.soonest(crawler.id) or now + _LONGEST_SLEEP
    sitemaps_at = now + _LONGEST_SLEEP
    if crawler.options.sitemaps and (notes := records.sitemaps.readable(full.id)):
        interval = timedelta(seconds=rereading_interval_s(notes, least.total_seconds()))
        sitemaps_at = max(state.get("sitemaps_at", full.ended_at), full.ended_at) + interval
    if min(pages_at, sitemaps_at) > now:
        # A full execution may make pages due meanwhile.
        records.crawlers.schedule_fast_pass(
            crawler, min(pages_at, sitemaps_at, now + least), primed_at=now
        )
        return None
    execution = records.executions.start_fast(
        records.within_caps(crawler), full, retries=_RETRIES, with_sitemaps=sitemaps_at <= now
    )
    if execution and (again := records.executions.get(full.id)) and again.passes_stopped:
        records.executions.end(execution.id, State.CANCELLED)  # They were stopped just now.
    done = {"sitemaps_at": now} if execution and execution.reads_sitemaps else {}
    records.crawlers.schedule_fast_pass(crawler, now + least / 2, primed_at=now, **done)
    return execution.id if execution else None


def seeds_of_a_pass(records: Records, execution: Execution, scope: Scope) -> list[Task]:
    due = records.revisits.due_in(execution)
    refused = {task.url for task, _ in due if scope.refusal(task.url, task.depth)}
    due = [entry for entry in due if entry[0].url not in refused]
    tasks = most_urgent(due, execution.crawler.options, execution.created_at.timestamp())
    records.revisits.take(execution, [*refused, *(task.url for task in tasks)])
    if execution.reads_sitemaps and (
        full := records.executions.numbered(execution.crawler, execution.number)
    ):
        tasks += [Task(note.url, kind=Kind.SITEMAP) for note in records.sitemaps.readable(full.id)]
    return tasks
