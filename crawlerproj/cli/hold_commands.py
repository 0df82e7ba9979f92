"""The commands `held`, `confirm` and `discard`."""

import json
from argparse import Namespace

from crawlerproj.cli.context import named_crawler
from crawlerproj.cli.process_commands import process_briefly
from crawlerproj.cli.terminal import say, show_json, show_table
from crawlerproj.control.operations import holds
from crawlerproj.control.operations.lookups import find_execution
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.environment import program
from crawlerproj.stores.backends import Backends


def held(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    if arguments.hold:
        return _show_records(backends, crawler, arguments)
    if arguments.json:
        for each in holds.list_holds(backends, crawler):
            show_json(each)
        return 0
    found, _ = backends.records.holds.of_crawler(crawler.id)
    rows = [
        (h.subject.id, "kept" if h.is_kept else "held", h.effect, ", ".join(h.causes))
        for h in found
    ]
    if show_table(["HOLD", "STATE", "WOULD", "BECAUSE"], rows):
        say(
            f"`{program()} held {crawler.reference} HOLD` lists the records. With or without a "
            "HOLD, `confirm` applies the losses, and `discard` keeps the old values."
        )
    else:
        say("No change of a record is held.")
    return 0


def _show_records(backends: Backends, crawler: Crawler, arguments: Namespace) -> int:
    hold = holds.find_hold(backends, crawler, arguments.hold)
    found = holds.held_records(backends, crawler, hold)
    if arguments.json:
        for each in found:
            show_json(each)
    else:
        rows = (
            (e["title"], json.dumps(e["before"], ensure_ascii=False)[:60], e["cause"], e["url"])
            for e in found
        )
        show_table(["RECORD", "WOULD LOSE", "BECAUSE", "PAGE"], rows)
    return 0


def confirm(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    pages, decided = holds.confirm(backends, crawler, arguments.hold)
    said = [f"Removed {pages:,} pages."] * bool(pages) + [
        f"Confirmed: {h.effect}." for h in decided
    ]
    return _finish(backends, crawler, arguments, said or ["Nothing was waiting to be confirmed."])


def discard(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    decided = holds.discard(backends, crawler, arguments.hold)
    said = [f"Discarded: {hold.effect}. The old values stay." for hold in decided]
    return _finish(backends, crawler, arguments, said or ["No change of a record is held."])


def _finish(backends: Backends, crawler: Crawler, arguments: Namespace, said: list[str]) -> int:
    say("\n".join(said))
    process_briefly(backends, [crawler])
    if arguments.json:
        show_json(backends.records.summary(find_execution(backends, crawler)).as_json())
    return 0
