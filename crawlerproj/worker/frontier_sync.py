"""The loop that trades with Redis in batches: links and settlements out, tasks in."""

import asyncio
import logging
from asyncio import to_thread
from collections.abc import Callable
from functools import partial
from itertools import islice

from crawlerproj.control.coordinator.building import offer, save_scope_moves
from crawlerproj.core.model.errors import Unavailable
from crawlerproj.core.model.page import SitemapNote, version_of
from crawlerproj.core.policy.refused_writes import write_around_refusals
from crawlerproj.core.policy.retry_rules import may_join_suspects
from crawlerproj.core.policy.urls import site_of
from crawlerproj.stores.frontier.messages import Taken, TaskAck
from crawlerproj.stores.frontier.redis_frontier import Frontier, FrontierLost
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.worker.dispatcher import Dispatcher
from crawlerproj.worker.leases import Leases
from crawlerproj.worker.outages import OutageTracker
from crawlerproj.worker.queues import Lane, Queued
from crawlerproj.worker.run import Run

logger = logging.getLogger(__name__)
_LOOK_EVERY_S = 0.25
_SOON_S = 0.02
_REST_PER_SITE_S = 0.00005  # A round costs more with more sites, so rounds come less often.
_MOST_LANES_AT_ONCE = 250


class FrontierSync:
    def __init__(
        self,
        worker: str,
        frontier: Frontier,
        records: Records,
        dispatcher: Dispatcher,
        leases: Leases,
        outages: OutageTracker,
    ) -> None:
        self._worker = worker
        self._frontier = frontier
        self._records = records
        self._dispatcher = dispatcher
        self._leases = leases
        self._outages = outages
        self._look_at = 0.0
        self._suspects: list[tuple[Lane, Queued]] = []
        self._stopping = False

    def look_now(self) -> None:
        self._look_at = 0
        self._dispatcher.needs_redis.ring()

    def look_soon(self) -> None:
        """Not at once: the look may be what asked for the reconciling that calls this."""
        self._look_at = min(self._look_at, self._dispatcher.clock.now() + _SOON_S)
        self._dispatcher.needs_redis.ring()

    def stop(self) -> None:
        self._stopping = True
        self._dispatcher.needs_redis.ring()

    async def run(self, draining: Callable[[], bool]) -> None:
        """Return after `stop`, with everything reported and given back."""
        dispatcher = self._dispatcher
        while True:
            last = self._stopping
            try:
                await self._round(leaving=last or draining())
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
        try:
            await self._report()
            taking_work = not (leaving or dispatcher.sink.full)
            if dispatcher.clock.now() >= self._look_at:
                self._look_at = dispatcher.clock.now() + _LOOK_EVERY_S
                if await self._leases.acquire(taking_work=taking_work):
                    self.look_now()
            if taking_work:
                await self._top_up()
                await self._clear_suspects()
        except FrontierLost:
            raise
        except Unavailable:
            await self._release(everything=True)  # Others may be able to reach MongoDB.
            raise
        await self._release(everything=leaving)

    def _until_next_round(self) -> float:
        now = self._dispatcher.clock.now()
        retries = (lane.more_at for lane in self._dispatcher.lanes() if lane.more_at > now)
        return max(min(self._look_at, *retries, now + _LOOK_EVERY_S) - now, 0.001)

    async def _report(self) -> None:
        for run in [run for run in self._dispatcher.runs.values() if run.has_news]:
            if notes := list(run.sitemap_notes):
                save = partial(self._records.sitemaps.save, run.execution.id)
                await to_thread(write_around_refusals, notes, save, _log_lost_note)
                del run.sitemap_notes[: len(notes)]
            moved = await save_scope_moves(self._records, run.execution.id, run.admission)
            # Taken in one step, so no task is acknowledged ahead of its links.
            links, acks = run.links, run.acks
            run.links, run.acks, run.touched = [], [], set()
            try:
                await offer(
                    self._frontier,
                    self._records,
                    self._worker,
                    run.execution,
                    run.build,
                    links,
                    scope_moved=moved,
                )
            except Unavailable:  # A fast pass asks MongoDB which links are new.
                run.links, run.acks = links + run.links, acks + run.acks
                raise
            for site in {site_of(task.url) for task in links}:
                self._expect_tasks(run, site, 0)
            await self._settle(run, acks)

    async def _settle(self, run: Run, acks: list[TaskAck]) -> None:
        await self._frontier.ack(self._worker, run.build, acks)
        for _, site, due, _ in acks:
            if due is not None:
                self._expect_tasks(run, site, due)
        if acks:
            self._leases.watched.add(run.execution.id)
            self._look_at = 0

    def _expect_tasks(self, run: Run, site: str, due: float) -> None:
        if lane := run.lanes.get(site):
            lane.more_at = min(lane.more_at, due)
        else:
            self._look_at = 0

    async def _top_up(self) -> None:
        dispatcher = self._dispatcher
        now = dispatcher.clock.now()
        short = ((lane, count) for lane in dispatcher.lanes() if (count := lane.shortfall(now)))
        wanted = dict(islice(short, _MOST_LANES_AT_ONCE))
        if len(wanted) == _MOST_LANES_AT_ONCE:
            dispatcher.needs_redis.ring()
        if not wanted:
            return
        asks = [(lane.run.build, lane.site.name, count) for lane, count in wanted.items()]
        replies = await self._frontier.take(self._worker, asks)
        taken = {}
        for lane, reply in zip(wanted, replies, strict=True):
            if reply is None:
                lane.run.stopped = True
                self.look_now()
            else:
                lane.more_at, taken[lane] = reply.more_at, reply
        try:
            await self._fill_buffers(taken)
        except Unavailable:
            for lane, reply in taken.items():
                for task in reply.tasks:
                    lane.settle(task, 0)
            raise

    async def _fill_buffers(self, taken: dict[Lane, Taken]) -> None:
        dispatcher = self._dispatcher
        for lane, reply in taken.items():
            await self._catch_up_with_scope(lane.run, reply.scope_revision)
        urls = [
            (lane.run.execution.crawler.id, task.url)
            for lane, reply in taken.items()
            for task in reply.tasks
            if task.is_page
        ]
        with self._outages.asking("MongoDB"):
            known = await to_thread(self._records.pages.find, urls) if urls else {}
        for lane, reply in taken.items():
            execution = lane.run.execution
            for task in reply.tasks:
                page = known.get((execution.crawler.id, task.url)) if task.is_page else None
                version = version_of(execution.serial, second_visit=task.second_visit)
                if page and page.serial == execution.serial and page.version >= version:
                    dispatcher.replay(lane, task, page)
                else:
                    lane.add(task, page)
            lane.sidestep_outages(dispatcher.clock.now())
            dispatcher.review(lane.site)
            if not lane.buffer and reply.tasks:
                dispatcher.needs_redis.ring()

    async def _catch_up_with_scope(self, run: Run, revision: int) -> None:
        if revision > run.scope_revision:
            moves = await to_thread(self._records.executions.scope_moves, run.execution.id)
            run.admission.widen(moves)
            run.scope_revision = revision

    async def _clear_suspects(self) -> None:
        """Before a task that workers have died with is sent, Redis is told of it."""
        now = self._dispatcher.clock.now()
        out = [(lane, q) for lane, q in self._suspects if q.in_flight or q in lane.buffer]
        deaths = [queued.task.deaths for _, queued in out]
        for lane in self._dispatcher.lanes():
            if not lane.buffer or (head := lane.buffer[0]).cleared or head.origin.needs_probe(now):
                continue
            due = lane.not_before(now) <= now + _LOOK_EVERY_S
            if due and may_join_suspects(head.task.deaths, deaths):
                out.append((lane, head))
                deaths.append(head.task.deaths)
        if out != self._suspects:
            names = [(lane.run.execution.id, queued.task) for lane, queued in out]
            await self._frontier.mark_suspects(self._worker, names)
            self._suspects = out
            for lane, queued in out:
                if not queued.cleared:
                    queued.cleared = True
                    self._dispatcher.review(lane.site)

    async def _release(self, *, everything: bool) -> None:
        lanes, sites = self._leases.choose_releases(everything=everything)
        if lanes:
            self.look_now()
            # Buffers go back first: a lane that closes empty forgets how long it has to wait.
            for build in {lane.build for lane in lanes}:
                if run := self._dispatcher.runs.get(build):
                    returned = [s for s in run.acks if s.due is not None]
                    run.acks = [s for s in run.acks if s.due is None]
                    await self._settle(run, returned)
        if lanes or sites:
            await self._frontier.release(self._worker, lanes, sites)


def _log_lost_note(note: SitemapNote, refusal: Exception) -> None:
    logger.warning("`why` will not know the sitemap %.200s: %s", note.url, refusal)
