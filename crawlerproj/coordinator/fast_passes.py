"""Starts fast passes between a crawler's full executions, and says what they fetch."""

from asyncio import to_thread
from datetime import UTC, datetime, timedelta

from crawlerproj.backends import Backends
from crawlerproj.coordinator.duty import COORDINATOR, Post
from crawlerproj.model.crawler import Crawler
from crawlerproj.model.execution import Execution
from crawlerproj.model.task import Kind, Task
from crawlerproj.policy.scope import Scope
from crawlerproj.policy.sitemaps import rereading_interval_s
from crawlerproj.storage.records import Records

_AT_ONCE = 16
_RETRIES = 1  # The next pass is the retry.
_LONGEST_SLEEP = timedelta(hours=1)


class FastPasses:
    role = COORDINATOR
    every_s = 0.5

    async def step(self, post: Post) -> bool:
        now = datetime.now(UTC)
        due = await to_thread(post.backends.records.crawlers.due_for_a_pass, now, _AT_ONCE)
        for crawler, state in due:
            if execution := await to_thread(consider_a_pass, post.backends, crawler, state, now):
                post.reconcile_soon(execution)
        return len(due) == _AT_ONCE


def consider_a_pass(
    backends: Backends, crawler: Crawler, state: dict[str, datetime], now: datetime
) -> str | None:
    records, least = backends.records, timedelta(seconds=crawler.options.fast_crawl_s)
    full = records.executions.latest(crawler)
    if full is None or full.ended_at is None or records.executions.unfinished_of(crawler):
        records.crawlers.plan_a_pass(crawler, now + min(least / 4, timedelta(minutes=1)))
        return None
    if "primed_at" not in state and full.crawler.options.fast_crawl != crawler.options.fast_crawl:
        records.revisits.make_due(crawler.id, max(full.ended_at + least, now))
    pages_at = records.revisits.soonest(crawler.id) or now + _LONGEST_SLEEP
    sitemaps_at = now + _LONGEST_SLEEP
    if crawler.options.sitemaps and (notes := records.sitemaps.that_listed(full.id)):
        interval = timedelta(seconds=rereading_interval_s(notes, least.total_seconds()))
        sitemaps_at = max(state.get("sitemaps_at", full.ended_at), full.ended_at) + interval
    if min(pages_at, sitemaps_at) > now:
        # A full execution may make pages due meanwhile.
        records.crawlers.plan_a_pass(
            crawler, min(pages_at, sitemaps_at, now + least), primed_at=now
        )
        return None
    execution = records.executions.start_fast(
        records.within_caps(crawler), full, retries=_RETRIES, with_sitemaps=sitemaps_at <= now
    )
    done = {"sitemaps_at": now} if execution and execution.reads_sitemaps else {}
    records.crawlers.plan_a_pass(crawler, now + least / 2, primed_at=now, **done)
    return execution.id if execution else None


def seeds_of_a_pass(records: Records, execution: Execution, scope: Scope) -> list[Task]:
    due = records.revisits.take_for(execution, execution.crawler.options.task_limit)
    tasks = [task for task in due if not scope.refusal(task.url, task.depth)]
    if execution.reads_sitemaps and (
        full := records.executions.numbered(execution.crawler, execution.number)
    ):
        tasks += [
            Task(note.url, kind=Kind.SITEMAP) for note in records.sitemaps.that_listed(full.id)
        ]
    return tasks


def worth_a_pass(records: Records, execution: Execution, tasks: list[Task]) -> list[Task]:
    """Of what pages and sitemaps lead to: URLs that are new, or are said to have changed."""
    visits = records.revisits.last_visits(execution.crawler.id, [t.url for t in tasks if t.counts])
    now, least_s = datetime.now(UTC).timestamp(), execution.crawler.options.fast_crawl_s

    def is_worth_it(task: Task) -> bool:
        if not task.counts or (visited_at := visits.get(task.url)) is None:
            return True
        return visited_at < task.modified_at <= now and visited_at + least_s <= now

    return list(filter(is_worth_it, tasks))
