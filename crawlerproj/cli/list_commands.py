"""The read-only commands `pages`, `cat`, `executions` and `crawlers`."""

import sys
from argparse import Namespace
from datetime import UTC, datetime

from crawlerproj.cli.context import backends_of, named_crawler
from crawlerproj.cli.terminal import amount, say, show, show_json, show_table
from crawlerproj.control.operations.lookups import find_execution, method_of, stored_body
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.environment import program
from crawlerproj.core.model.errors import BadInput, NotFound
from crawlerproj.core.model.execution import iso
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import TaskRow
from crawlerproj.core.policy.schedules import schedule_waits


def pages(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    execution = find_execution(backends, crawler, arguments.execution)
    if execution.rows_expired:
        raise NotFound(f"the rows of execution {execution.number} have expired (KEEP_EXECUTIONS)")
    rows = backends.records.rows.of_execution(
        execution.id, outcome=arguments.outcome, reason=arguments.reason
    )
    methods = bool(execution.crawler.spider)
    if arguments.json:
        for row in rows:
            show_json(row.as_json())
    elif not show_table(
        ["OUTCOME", "STATUS", *["METHOD"] * methods, "URL", "TITLE OR REASON"],
        ((r.outcome, r.status, *[method_of(r)] * methods, r.url, _remark(r)) for r in rows),
    ):
        say(f"Execution {execution.number} of {crawler.name} has no such rows.")
    return 0


def _remark(row: TaskRow) -> str | None:
    if row.reason:
        detail = f": {row.detail}" if row.detail else ""
        source = f" (found on {row.found_on})" if row.found_on and row.error else ""
        return row.reason + detail + source
    return f"to {row.redirects_to}" if row.redirects_to else row.title


def cat(arguments: Namespace) -> int:
    if arguments.text or arguments.markdown:
        if arguments.version:
            raise BadInput("--version does not go with --text or --markdown")
        return _cat_text(arguments)
    body = stored_body(*named_crawler(arguments), arguments.url, arguments.version)
    # A file or a pipe gets the exact bytes, but a terminal would obey control characters in them.
    if sys.stdout.isatty():
        show(body.decode(errors="replace").replace("\r\n", "\n").expandtabs())
    else:
        sys.stdout.buffer.write(body)
    return 0


def _cat_text(arguments: Namespace) -> int:
    # The import is late because it loads the parsers.
    from crawlerproj.control.operations.stored_bodies import text_of

    reading = text_of(*named_crawler(arguments), arguments.url, markdown=arguments.markdown)
    if sys.stdout.isatty():
        show(reading.text.expandtabs())
    elif reading.text:
        sys.stdout.buffer.write(reading.text.rstrip("\n").encode() + b"\n")
    problems = [
        f"{reason}: {detail}" for reason, detail in reading.problems if reason != "entities"
    ]
    for problem in problems:
        say(problem)
    return 1 if problems and not reading.text else 0


def executions(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    records = backends.records
    summaries = [
        records.summary(execution)
        for execution in records.executions.of_crawler(crawler, with_fast=arguments.fast)
    ]
    items = bool(crawler.spider)
    if arguments.json:
        for summary in summaries:
            show_json(summary.as_json())
    elif not show_table(
        [
            "#",
            "ID",
            "STARTED (UTC)",
            "STATE",
            *map(str.upper, Outcome),
            *["ITEMS"] * items,
            "STORED",
        ],
        (
            (
                "fast" if summary.execution.is_fast else summary.execution.number,
                summary.execution.id,
                _minute(summary.execution.created_at),
                " ".join(filter(None, (summary.execution.state, summary.execution.stop_reason))),
                *(summary.tally.counts[outcome] for outcome in Outcome),
                *[summary.tally.items] * items,
                amount(summary.tally.stored_bytes),
            )
            for summary in summaries
        ),
    ):
        say(f"{crawler.name} has not run yet.")
    return 0


def crawlers(arguments: Namespace) -> int:
    records = backends_of(arguments).records
    found = [(c, records.executions.latest(c)) for c in records.crawlers.of_brand(arguments.brand)]
    turns, now = records.crawlers.next_scheduled_times(), datetime.now(UTC)
    waiting = {c.id for c, latest in found if schedule_waits(turns.get(c.id), latest, now)}
    stopped = {
        c.id for c, latest in found if c.options.fast_crawl and latest and latest.passes_stopped
    }
    if arguments.json:
        for crawler, latest in found:
            identity = {"brand": crawler.brand, "name": crawler.name}
            start = {
                "url": crawler.first_url or None,
                "url_count": crawler.url_count,
                "spider": crawler.spider and crawler.spider.name,
            }
            turn = turns.get(crawler.id)
            state: dict[str, object] = {
                "state": latest and latest.state,
                "next_run": turn and iso(turn),
            }
            state |= {"schedule_waits": crawler.id in waiting}
            state |= {"fast_passes_stopped": crawler.id in stopped}
            show_json(identity | start | crawler.options.model_dump(mode="json") | state)
    elif not show_table(
        ["BRAND", "NAME", "STRATEGY", "LAST RUN (UTC)", "STATE", "NEXT RUN", "URL"],
        (
            (
                crawler.brand,
                crawler.name,
                _strategy_of(crawler),
                latest and _minute(latest.created_at),
                latest and latest.state + ", fast passes stopped" * (crawler.id in stopped),
                "after this run"
                if crawler.id in waiting
                else _minute(turns[crawler.id])
                if crawler.id in turns
                else None,
                crawler.first_url
                + (f" (+{crawler.url_count - 1:,})" if crawler.url_count > 1 else ""),
            )
            for crawler, latest in found
        ),
    ):
        say(f"No crawlers yet. Make one with: {program()} crawl URL")
    return 0


def _strategy_of(crawler: Crawler) -> str:
    strategy = [crawler.options.strategy] if crawler.has_strategy else []
    return ", ".join([*strategy, *([f"spider {crawler.spider.name}"] if crawler.spider else [])])


def _minute(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}"
