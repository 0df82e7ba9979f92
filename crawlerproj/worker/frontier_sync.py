"""The loop that sends links and acknowledgements to Redis, and takes tasks from it, in batches."""

import asyncio
import logging
from asyncio import to_thread
from dataclasses import replace
from functools import partial
from itertools import islice

from crawlerproj.core.model.errors import Store, Unavailable
from crawlerproj.core.model.page import Page, SitemapNote, version_of
from crawlerproj.core.model.task import RequestTask, Task
from crawlerproj.core.policy.refused_writes import write_around_refusals
from crawlerproj.core.policy.retry_rules import may_join_suspects
from crawlerproj.core.policy.urls import site_of
from crawlerproj.stores.admitting import offer, save_scope_moves
from crawlerproj.stores.frontier.messages import Taken, TaskAck
from crawlerproj.stores.frontier.redis_frontier import Frontier, FrontierFull, FrontierLost
from crawlerproj.stores.records.batch_writer import Result
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.pages import CrawlerUrl
from crawlerproj.worker.dispatcher import Dispatcher
from crawlerproj.worker.leases import Leases
from crawlerproj.worker.outages import OutageTracker
from crawlerproj.worker.queues import ExecutionState, QueuedTask, SiteQueue
from crawlerproj.worker.result_sink import Acknowledgement, ResultSink
from crawlerproj.worker.worker_state import WorkerState

logger = logging.getLogger(__name__)
_POLL_EVERY_S = 0.25
_SOON_S = 0.02
_REST_PER_SITE_S = 0.00005  # A round costs more with more sites, so rounds come less often.
_MOST_QUEUES_AT_ONCE = 250
_MOST_LINKS_AT_ONCE = 2000


class FrontierSync:
    def __init__(
        self,
        worker: str,
        frontier: Frontier,
        records: Records,
        dispatcher: Dispatcher,
        sink: ResultSink,
        leases: Leases,
        outages: OutageTracker,
        state: WorkerState,
    ) -> None:
        self._state = state
        self._worker = worker
        self._frontier = frontier
        self._records = records
        self._dispatcher = dispatcher
        self._sink = sink
        self._leases = leases
        self._outages = outages
        self._poll_at = 0.0
        self._suspects: list[tuple[SiteQueue, QueuedTask]] = []
        self._stopping = False

    def poll_now(self) -> None:
        self._poll_at = 0
        self._dispatcher.needs_redis.set()

    def poll_soon(self) -> None:
        """Poll Redis in 20 ms, not now.

        A poll can start the reconcile that calls this, and the two would spin.
        """
        self._poll_at = min(self._poll_at, self._dispatcher.clock.now() + _SOON_S)
        self._dispatcher.needs_redis.set()

    def stop(self) -> None:
        self._stopping = True
        self._dispatcher.needs_redis.set()

    async def run(self) -> None:
        """Run until `stop` is called, and then report everything and give all leases back."""
        dispatcher = self._dispatcher
        while True:
            last = self._stopping
            try:
                await self._round(leaving=last or self._state.draining)
                self._outages.clear("reading")
            except FrontierLost:
                raise
            except Unavailable as error:
                if not last:
                    await self._outages.wait_and_retry("reading", error)
            if last:
                return
            await asyncio.sleep(_REST_PER_SITE_S * len(dispatcher.sites))
            await dispatcher.needs_redis.wait(self._until_next_round())

    async def _round(self, *, leaving: bool) -> None:
        dispatcher = self._dispatcher
        outbox = self._state.outbox
        try:
            additions = outbox.additions if outbox else 0
            await self._report_requests()
            await self._report()
            taking_work = not (leaving or self._sink.full)
            if dispatcher.clock.now() >= self._poll_at:
                self._poll_at = dispatcher.clock.now() + _POLL_EVERY_S
                if await self._leases.acquire(taking_work=taking_work):
                    self.poll_now()
                    await self._read_cookies()
                self._state.polled.send()
                await self._notice_the_end(additions)
            if taking_work:
                await self._top_up()
                await self._register_poison_suspects()
        except FrontierLost:
            raise
        except Unavailable:
            await self._release(everything=True)  # Other workers may still reach MongoDB.
            raise
        await self._release(everything=leaving)

    def _until_next_round(self) -> float:
        now = self._dispatcher.clock.now()
        retries = (queue.more_at for queue in self._dispatcher.queues() if queue.more_at > now)
        return max(min(self._poll_at, *retries, now + _POLL_EVERY_S) - now, 0.001)

    async def _report_requests(self) -> None:
        if not (outbox := self._state.outbox):
            return
        await outbox.save()
        status = self._state.attached_status
        offered = await outbox.offer(self._frontier, self._worker, status)
        state = self._dispatcher.executions.get(status.build) if status else None
        for task in offered:
            if queue := state and state.queues.get(site_of(task.url)):
                queue.more_at = 0
                queue.expect(task)
            else:
                self._poll_at = 0

    async def _read_cookies(self) -> None:
        if self._state.outbox:
            await self._state.outbox.read_cookies()

    async def _notice_the_end(self, additions: int) -> None:
        outbox, status = self._state.outbox, self._state.attached_status
        if outbox and status and self._state.spider_decides_the_end:
            was_settled = outbox.settled
            await outbox.note_status(status, additions)
            if outbox.settled and not was_settled:
                self._state.wake_engine()

    async def _report(self) -> None:
        for state in [
            state for state in self._dispatcher.executions.values() if state.has_unreported
        ]:
            if notes := list(state.sitemap_notes):
                save = partial(self._records.sitemaps.save, state.execution.id)
                await to_thread(write_around_refusals, notes, save, _log_lost_note)
                del state.sitemap_notes[: len(notes)]
            await self._save_patterns(state)
            try:
                await self._report_links(state)
                state.waits_for_redis = False
            except FrontierFull as error:
                state.waits_for_redis = True
                self._outages.report("queueing", error)
        if not any(state.waits_for_redis for state in self._dispatcher.executions.values()):
            self._outages.clear("queueing")

    async def _report_links(self, state: ExecutionState) -> None:
        """Send some of the links, and the acknowledgements whose links are all in Redis then.

        The rest waits for the next round, so that one page's links hold up no other execution.
        """
        state.scope_moved |= await save_scope_moves(
            self._records, state.execution.id, state.admission
        )
        state.touched = set()
        if self._stopping or not state.next_acks:
            state.next_acks += state.acks
            state.acks, state.links_before_acks = [], len(state.links)
        if state.stopped and state.waits_for_redis and await self._is_over(state):
            state.links, state.links_before_acks = [], 0
        links = state.links[: None if self._stopping else _MOST_LINKS_AT_ONCE]
        await offer(
            self._frontier,
            self._records,
            self._worker,
            state.execution,
            state.build,
            links,
            scope_moved=state.scope_moved,
        )
        del state.links[: len(links)]
        state.scope_moved = False
        state.links_before_acks -= len(links)
        for site in {site_of(task.url) for task in links}:
            self._expect_tasks(state, site, 0)
        if state.links_before_acks <= 0:
            acks, state.next_acks = state.next_acks, []
            await self._send_acks(state, acks)
        if len(links) == _MOST_LINKS_AT_ONCE or state.acks:
            self._dispatcher.needs_redis.set()

    async def _is_over(self, state: ExecutionState) -> bool:
        return (await self._frontier.status(state.execution.id)).build != state.build

    async def _save_patterns(self, state: ExecutionState) -> None:
        machinery = state.admission.machinery
        changed, machinery.unsaved = machinery.unsaved, set()
        # A fast pass sees too little of a site to judge its patterns.
        if changed and not state.execution.is_fast:
            learned = [(pattern, replace(machinery.evidence[pattern])) for pattern in changed]
            try:
                await to_thread(self._records.patterns.save, state.execution.crawler.id, learned)
            except Unavailable:
                machinery.unsaved |= changed
                raise

    async def _send_acks(self, state: ExecutionState, acks: list[TaskAck]) -> None:
        await self._frontier.ack(self._worker, state.build, acks)
        for _, site, due, _ in acks:
            if due is not None:
                self._expect_tasks(state, site, due)
        if acks:
            self._leases.watched.add(state.execution.id)
            self._poll_at = 0

    def _expect_tasks(self, state: ExecutionState, site: str, due: float) -> None:
        if queue := state.queues.get(site):
            queue.more_at = min(queue.more_at, due)
        else:
            self._poll_at = 0

    async def _top_up(self) -> None:
        dispatcher = self._dispatcher
        now = dispatcher.clock.now()
        short = ((queue, count) for queue in dispatcher.queues() if (count := queue.shortfall(now)))
        wanted = dict(islice(short, _MOST_QUEUES_AT_ONCE))
        if len(wanted) == _MOST_QUEUES_AT_ONCE:
            dispatcher.needs_redis.set()
        if not wanted:
            return
        asks = [(queue.state.build, queue.site.name, count) for queue, count in wanted.items()]
        replies = await self._frontier.take(self._worker, asks)
        taken = {}
        for queue, reply in zip(wanted, replies, strict=True):
            if reply is None:
                queue.state.stopped = True
                self.poll_now()
            else:
                queue.more_at, queue.urgent, taken[queue] = reply.more_at, 0, reply
        try:
            await self._fill_buffers(taken)
        except Unavailable:
            for queue, reply in taken.items():
                for task in reply.tasks:
                    queue.give_back(task)
            raise

    async def _fill_buffers(self, taken: dict[SiteQueue, Taken]) -> None:
        dispatcher = self._dispatcher
        for queue, reply in taken.items():
            await self._catch_up_with_scope(queue.state, reply.scope_revision)
        urls = [
            (queue.state.execution.crawler.id, task.url)
            for queue, reply in taken.items()
            for task in reply.tasks
            if task.has_row
        ]
        requests = [t for r in taken.values() for t in r.tasks if isinstance(t, RequestTask)]
        with self._outages.asking("MongoDB", Store.MONGODB):
            known, saved = await to_thread(self._read_records, urls, requests) if urls else ({}, {})
        for queue, reply in taken.items():
            execution = queue.state.execution
            for task in reply.tasks:
                page = known.get((execution.crawler.id, task.url)) if task.has_row else None
                version = version_of(execution.serial, second_visit=task.second_visit)
                if isinstance(task, RequestTask):
                    self._add_request(queue, task, saved.get(task.key), page)
                elif page and page.serial == execution.serial and page.version >= version:
                    self._replay(queue, task, page)
                else:
                    queue.add(task, page)
            if requests:
                queue.order_by_priority()
            queue.give_back_blocked_tasks(dispatcher.clock.now())
            dispatcher.review(queue.site)
            if not queue.buffer and reply.tasks:
                dispatcher.needs_redis.set()

    def _read_records(
        self, urls: list[CrawlerUrl], requests: list[RequestTask]
    ) -> tuple[dict[CrawlerUrl, Page], dict[str, RequestTask]]:
        """Return the stored pages, and the saved requests that have no row yet."""
        records, saved = self._records, {}
        if requests and (execution := self._state.attached):
            keys = {task.key for task in requests} - records.rows.recorded_keys(execution, requests)
            saved = records.requests.find(execution, keys)
        return records.pages.find(urls), saved

    def _add_request(
        self, queue: SiteQueue, taken: RequestTask, saved: RequestTask | None, page: Page | None
    ) -> None:
        if saved is None:
            queue.acknowledge(taken)
            self._dispatcher.needs_redis.set()
            return
        saved.attempts, saved.deaths, saved.failures = taken.attempts, taken.deaths, taken.failures
        saved.priority = taken.priority
        queue.add(saved, page)

    def _replay(self, queue: SiteQueue, task: Task, recorded: Page) -> None:
        """Finish a task that this execution has fetched before, without another request."""
        state, page = queue.state, recorded.reached(task.depth, task.found_on)
        state.links += state.admission.tasks_after(page)
        acknowledgement = Acknowledgement(queue, task, self._dispatcher.needs_redis)
        self._sink.add(Result(state.execution, page, recorded, replayed=True), acknowledgement)

    async def _catch_up_with_scope(self, state: ExecutionState, revision: int) -> None:
        if revision > state.scope_revision:
            moves = await to_thread(self._records.executions.scope_moves, state.execution.id)
            state.admission.widen(moves)
            state.scope_revision = revision

    async def _register_poison_suspects(self) -> None:
        """Tell Redis of each task that workers have died with, just before it is sent."""
        now = self._dispatcher.clock.now()
        out = [(queue, q) for queue, q in self._suspects if q.in_flight or q in queue.buffer]
        deaths = [queued.task.deaths for _, queued in out]
        for queue in self._dispatcher.queues():
            if (
                not queue.buffer
                or (head := queue.buffer[0]).may_send
                or head.origin.needs_probe(now)
            ):
                continue
            due = queue.not_before(now) <= now + _POLL_EVERY_S
            if due and may_join_suspects(head.task.deaths, deaths):
                out.append((queue, head))
                deaths.append(head.task.deaths)
        if out != self._suspects:
            names = [(queue.state.execution.id, queued.task) for queue, queued in out]
            await self._frontier.mark_suspects(self._worker, names)
            self._suspects = out
            for queue, queued in out:
                if not queued.may_send:
                    queued.may_send = True
                    self._dispatcher.review(queue.site)

    async def _release(self, *, everything: bool) -> None:
        queues, sites = self._leases.choose_releases(everything=everything)
        if queues:
            self.poll_now()
            # Buffers go back first: a queue that closes empty forgets how long it has to wait.
            for build in {queue.build for queue in queues}:
                if state := self._dispatcher.executions.get(build):
                    returned = [s for s in state.next_acks + state.acks if s.due is not None]
                    state.acks = [s for s in state.acks if s.due is None]
                    state.next_acks = [s for s in state.next_acks if s.due is None]
                    await self._send_acks(state, returned)
        if queues or sites:
            await self._frontier.release(self._worker, queues, sites)


def _log_lost_note(note: SitemapNote, refusal: Exception) -> None:
    logger.warning("`why` will not know the sitemap %.200s: %s", note.url, refusal)
