"""The frontier's client, with one method for each script. Each Lua file states its contract."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cache
from importlib.resources import files
from typing import Any, TypeVar

from redis.asyncio import Redis
from redis.commands.core import AsyncScript
from redis.exceptions import OutOfMemoryError, ReadOnlyError, RedisError

from crawlerproj.core.model.errors import Store, Unavailable, without_secrets
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.task import Kind, Task
from crawlerproj.core.policy.domains import domain_of
from crawlerproj.core.policy.pace import Pace
from crawlerproj.core.policy.plan import Plan
from crawlerproj.core.policy.retry_rules import DEATHS_BEFORE_SUSPECT
from crawlerproj.core.policy.sitemap_rules import MOST_SITEMAPS
from crawlerproj.core.policy.urls import site_of
from crawlerproj.stores.frontier.messages import (
    Build,
    ClosedQueue,
    ExecutionStatus,
    HeartbeatReply,
    LeaseRequest,
    OpenedQueue,
    Overview,
    SavedSite,
    Survey,
    Taken,
    TaskAck,
    WaitingSite,
    WorkerReport,
    pack_task,
    unpack_task,
)

Item = TypeVar("Item")
_BATCH = 1000  # Batches are bounded because Redis serves nobody else while a script runs.
# A full Redis refuses these scripts before they start. It runs the others, so that workers finish
# the tasks that it holds, and `status` and `cancel` still work.
_GROWING = frozenset({"admit", "allow", "claim_build", "mark_recorded"})


class FrontierLost(Unavailable):
    """A Redis call failed, perhaps after taking effect. A worker with leases must start afresh."""


class FrontierFull(Unavailable):
    """Redis has no room for more tasks. The call had no effect, and leases still hold."""


class Frontier:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._sources = _sources()
        self._scripts: dict[str, AsyncScript] = {}

    async def close(self) -> None:
        await self._redis.aclose()

    async def heartbeat(
        self,
        worker: str,
        lease_s: float,
        *,
        joining: bool = False,
        attached: str | None = None,
        roles: Sequence[str] = (),
        report: WorkerReport | None = None,
        ready: bool = False,
    ) -> HeartbeatReply:
        reply = await self._run(
            "heartbeat",
            worker=worker,
            lease_ms=_ms(lease_s),
            joining=joining,
            attached=attached or "",
            roles=roles,
            report=json.dumps(asdict(report)) if report else "",
            ready=ready,
        )
        return HeartbeatReply(
            reply["alive"], reply["now"] / 1000, list(reply["dead"]), list(reply["roles"])
        )

    async def overview(self) -> Overview:
        reply, workers = await self._run("overview"), []
        for worker, text in sorted(dict(reply["reports"]).items()):
            report = json.loads(text)
            report |= {"id": worker, "waiting": [WaitingSite(*site) for site in report["waiting"]]}
            workers.append(WorkerReport(**report))
        return Overview(
            reply["now"] / 1000,
            workers,
            dict(reply["roles"]),
            reply["due_sites"],
            reply["scaling_state"],
            set(reply["ready"]),
            [attached or None for attached in reply["rejoining"]],
        )

    async def save_scaling_state(self, scaling_state: str) -> None:
        await self._run("save_scaling_state", scaling_state=scaling_state)

    async def some_executions(self, count: int) -> list[str]:
        return list(await self._run("some_executions", count=count))

    async def waiting_sites(self, executions: Sequence[str], count: int) -> list[WaitingSite]:
        found = await self._run("waiting_sites", executions=executions, count=count)
        return [
            WaitingSite(execution, site, due / 1000, note) for execution, site, due, note in found
        ]

    async def retire(self, worker: str, *, leaving: bool) -> None:
        arguments = {"worker": worker, "leaving": leaving, "suspect_after": DEATHS_BEFORE_SUSPECT}
        while await self._run("retire", **arguments) == "more":
            pass

    async def mark_suspects(self, worker: str, suspects: Sequence[tuple[str, Task]]) -> None:
        names = "".join(f"[{execution} {task.id}]" for execution, task in suspects)
        await self._run("mark_suspects", worker=worker, suspects=names)

    async def claim_build(self, worker: str, execution: str, *, broken: int = 0) -> bool:
        """Claim the build and clear the old frontier.

        Return whether `worker` is now the builder.
        """
        reply = await self._run("claim_build", worker=worker, execution=execution, broken=broken)
        return reply == "yours" and await self._clear(execution, builder=worker)

    async def begin_build(
        self,
        worker: str,
        execution: Execution,
        generation: int,
        *,
        failed: int = 0,
        plan: Plan | None = None,
    ) -> bool:
        return bool(
            await self._run(
                "begin_build",
                worker=worker,
                execution=execution.id,
                generation=generation,
                brand=execution.crawler.brand,
                created=_ms(execution.created_at.timestamp()),
                first_run=int(execution.is_first),
                needs_spider=int(execution.crawler.spider is not None),
                max_pages=execution.crawler.options.task_limit,
                shares=(plan.pool, plan.per_new_site, plan.per_new_domain) if plan else (),
                failed=failed,
            )
        )

    async def mark_recorded(
        self, build: Build, tasks: Sequence[Task], *, by_domain: bool = False
    ) -> None:
        for batch in _batches(tasks):
            rows = [
                (t.id, t.rank, t.counts, *_site_and_domain(t, by_domain), t.kind is Kind.MESSAGE)
                for t in batch
            ]
            await self._run("mark_recorded", **build._asdict(), tasks=rows)

    async def finish_build(self, build: Build, *, hold_s: float = 0) -> bool:
        return bool(await self._run("finish_build", **build._asdict(), hold_ms=_ms(hold_s)))

    async def set_paused(self, execution: str, *, paused: bool) -> None:
        await self._run("set_paused", execution=execution, paused=paused)

    async def drop(self, execution: str) -> None:
        await self._clear(execution, builder="")

    async def admit(
        self,
        worker: str,
        build: Build,
        tasks: Sequence[Task],
        *,
        scope_moved: bool = False,
        by_domain: bool = False,
    ) -> bool:
        """Queue the tasks that are not seen yet. Return False if this generation is over."""
        for batch in _batches(tasks):
            rows = [
                (
                    t.id,
                    *_site_and_domain(t, by_domain),
                    t.rank,
                    pack_task(t),
                    t.counts,
                    t.kind is Kind.SITEMAP,
                    t.kind is Kind.MESSAGE,
                    _ms(t.not_before),
                )
                for t in batch
            ]
            current = await self._run(
                "admit",
                worker=worker,
                **build._asdict(),
                tasks=rows,
                scope_moved=scope_moved,
                most_sitemaps=MOST_SITEMAPS,
            )
            if not current:
                return False
        return True

    async def allow(self, build: Build, grants: Mapping[str, int]) -> list[Task]:
        """Let each site have this many more tasks, and return the deferred tasks that now fit."""
        deferred_tasks: list[Task] = []
        for batch in _batches(list(grants.items())):
            deferred_tasks += map(
                unpack_task, await self._run("allow", **build._asdict(), grants=batch)
            )
        return deferred_tasks

    async def sites_over_budget(self, execution: str) -> list[str]:
        sites, cursor = set[str](), "0"
        while True:
            cursor, found = await self._run("sites_over_budget", execution=execution, cursor=cursor)
            sites.update(found)
            if cursor == "0":
                return sorted(sites)

    async def survey(self, worker: str, executions: Sequence[str], *, discover: int = 0) -> Survey:
        reply = await self._run("survey", worker=worker, executions=executions, discover=discover)
        return Survey(
            [ExecutionStatus.parse(status) for status in reply["statuses"]],
            [tuple(entry.split(" ")) for entry in reply["inbox"]],
            list(reply["wanted"]),
        )

    async def status(self, execution: str) -> ExecutionStatus:
        return (await self.statuses([execution]))[0]

    async def memory(self) -> tuple[int, int]:
        """Return the bytes that Redis uses, and its `maxmemory`, which is 0 for no limit."""
        try:
            info = await self._redis.info("memory")
        except (RedisError, OSError) as error:
            raise _lost(error) from error
        return info["used_memory"] - info.get("mem_not_counted_for_evict", 0), info["maxmemory"]

    async def statuses(self, executions: Sequence[str]) -> list[ExecutionStatus]:
        return (await self.survey("", executions)).statuses

    async def lease(self, worker: str, lease_requests: Sequence[LeaseRequest]) -> list[OpenedQueue]:
        rows = [(*wanted.build, *wanted[1:]) for wanted in lease_requests]
        return [
            OpenedQueue(
                queue["execution"],
                queue["site"],
                Pace(**json.loads(queue["pace"] or "{}")),
                queue["handover_state"],
            )
            for queue in await self._run("lease", worker=worker, lease_requests=rows)
        ]

    async def take(
        self, worker: str, site_queues: Sequence[tuple[Build, str, int]]
    ) -> list[Taken | None]:
        """Take up to the given count of tasks from each site queue.

        The result is None for a queue that the worker should close.
        """
        rows = [(*build, site, count) for build, site, count in site_queues]
        return [
            Taken(
                [unpack_task(entry) for entry in reply["entries"]],
                reply["revision"],
                reply.get("due", math.inf) / 1000,
            )
            if reply
            else None
            for reply in await self._run("take", worker=worker, site_queues=rows)
        ]

    async def ack(self, worker: str, build: Build, acks: Sequence[TaskAck]) -> None:
        for batch in _batches(acks):
            rows = [
                (
                    t.id,
                    site,
                    t.rank,
                    f"{t.attempts}{t.failures}",
                    _ms(due or 0),
                    due is None,
                    failed,
                )
                for t, site, due, failed in batch
            ]
            await self._run("ack", worker=worker, **build._asdict(), tasks=rows)

    async def release(
        self, worker: str, site_queues: Sequence[ClosedQueue], sites: Sequence[SavedSite]
    ) -> None:
        await self._run(
            "release",
            worker=worker,
            site_queues=[
                (*c.build, c.site, _ms(c.not_before), c.handover_state, c.note) for c in site_queues
            ],
            sites=list(map(_site_row, sites)),
        )

    async def site_due(self, site: str) -> float:
        return float(await self._run("site_due", site=site)) / 1000

    async def has_restored_paces(self) -> bool:
        return bool(await self._run("restore_paces", sites=[], done=False))

    async def restore_paces(self, sites: Sequence[SavedSite]) -> None:
        for batch in _batches(sites):
            await self._run("restore_paces", sites=list(map(_site_row, batch)), done=False)
        await self._run("restore_paces", sites=[], done=True)

    async def book_address(self, address: str, site: str, gap_s: float) -> tuple[float, bool]:
        """Return the site's turn, and whether the site has the address to itself."""
        reply = await self._run("book_address", address=address, site=site, gap_ms=_ms(gap_s))
        return reply["turn"] / 1000, reply["alone"]

    async def _clear(self, execution: str, *, builder: str) -> bool:
        while (reply := await self._run("clear", execution=execution, builder=builder)) == "more":
            pass
        return bool(reply == "cleared")

    async def _run(self, script: str, **arguments: object) -> Any:
        if script not in self._scripts:
            self._scripts[script] = self._redis.register_script(self._sources[script])
        try:
            return json.loads(await self._scripts[script](args=[json.dumps(arguments)]))
        except OutOfMemoryError as error:
            raise FrontierFull(
                "Redis (REDIS_URL) is full: raise its maxmemory, or cancel an execution",
                Store.REDIS,
            ) from error
        except (RedisError, OSError) as error:
            # After a failover the host name points to a new primary, so the client has to
            # reconnect.
            if isinstance(error, ReadOnlyError):
                await self._redis.connection_pool.disconnect(inuse_connections=False)
            raise _lost(error) from error


@cache
def _sources() -> dict[str, str]:
    """Read all scripts at once, because Scrapyd may later replace the egg that holds them."""
    folder = files("crawlerproj.stores.frontier") / "lua"
    names = ("keys", "executions", "site_queues", "budgets")
    prelude = "\n".join((folder / "lib" / f"{name}.lua").read_text() for name in names)
    scripts = (entry for entry in folder.iterdir() if entry.name.endswith(".lua"))
    bodies = {script.name.removesuffix(".lua"): script.read_text() for script in scripts}
    return {
        name: f"#!lua{'' if name in _GROWING else ' flags=allow-oom'}\n{prelude}\n{body}"
        for name, body in bodies.items()
    }


def _lost(error: Exception) -> FrontierLost:
    return FrontierLost(f"Redis (REDIS_URL) failed: {without_secrets(str(error))}", Store.REDIS)


def _site_row(saved: SavedSite) -> tuple[str, str, int, int]:
    return saved.site, json.dumps(asdict(saved.pace)), _ms(saved.due), _ms(saved.keep_s)


def _site_and_domain(task: Task, by_domain: bool) -> tuple[str, str]:
    site = site_of(task.url)
    return site, domain_of(site) if by_domain else ""


def _ms(seconds: float) -> int:
    return math.ceil(seconds * 1000)


def _batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
