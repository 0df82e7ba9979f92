"""The `status` command, which shows executions, workers and waiting sites."""

import math
from argparse import Namespace
from dataclasses import asdict

from crawlerproj.cli.context import backends_of
from crawlerproj.cli.terminal import amount, say, show, show_json, show_table
from crawlerproj.control.operations.fleet_status import MOST_LISTED, fleet_status
from crawlerproj.core.model.environment import program


def status(arguments: Namespace) -> int:
    backends, full_disks = backends_of(arguments), []
    # This comes first, since the stores may not answer for that very reason.
    for full in backends.full_disks():
        full_disks.append(str(full))
        say(f"Warning: {full}. What needs it waits until there is room.")
    found = fleet_status(backends, arguments.brand)
    used, limit = backends.with_frontier(lambda frontier: frontier.memory())
    if 0 < limit <= used:
        say(
            f"Warning: Redis (REDIS_URL) is full: it uses {amount(used)} of {amount(limit)}. "
            "Raise its maxmemory, or cancel an execution."
        )
    if arguments.json:
        show_json(asdict(found) | {"full_disks": full_disks})
        return 0
    if not show_table(
        ["BRAND", "CRAWLER", "#", "STATE", "DONE", "QUEUED"],
        [
            (
                e.brand,
                e.crawler,
                e.number if e.kind == "full" else e.kind,
                e.state,
                e.done,
                e.queued,
            )
            for e in found.executions
        ],
    ):
        show("No execution is unfinished.")
    if found.unfinished > MOST_LISTED:
        show(f"These are the oldest {MOST_LISTED} of {found.unfinished:,}.")
    for name in (e.crawler for e in found.executions if e.needs_its_spider):
        show(f"The spider of {name} is not running. Run the same scrapy command to go on.")
    show("")
    if not show_table(
        ["WORKER", "SERVES", "OPEN", "SITES", "STATE"],
        [
            (
                f"{w.host}:{w.pid}",
                w.serves + (", coordinates" if w.coordinator else ""),
                f"{w.open}/{w.slots}",
                w.sites,
                w.state,
            )
            for w in found.workers
        ],
    ):
        only_spiders = found.executions and all(e.spider for e in found.executions)
        advice = "" if only_spiders else f" Start one with: {program()} worker"
        show(f"No worker is alive.{advice}")
    if found.waiting:
        show("")
        show_table(
            ["WAITING SITE", "CRAWLER", "FOR", "BECAUSE IT"],
            [
                (s.site, s.crawler, f"{math.ceil(s.seconds)} s" if s.seconds else "", s.why)
                for s in found.waiting
            ],
        )
    return 0
