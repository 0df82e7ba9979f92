"""The commands `process` and `reprocess`, and the processing that ends a foreground crawl."""

import contextlib
import logging
import math
import os
import signal
import threading
import time
from argparse import Namespace
from collections.abc import Sequence
from itertools import islice

from crawlerproj.cli.context import backends_of, named_crawler
from crawlerproj.cli.terminal import counted, say, show_json, stamp_log_lines
from crawlerproj.core.model.alerts import Channel
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.environment import program
from crawlerproj.core.model.errors import Unavailable
from crawlerproj.processing.backlog import crawlers_to_process
from crawlerproj.processing.embedding.progress import pages_to_embed
from crawlerproj.processing.entities.warnings import entity_warnings
from crawlerproj.processing.loops import (
    catch_up,
    deliver_now,
    embed_now,
    send_alerts_now,
)
from crawlerproj.processing.standing_processor import StandingProcessor
from crawlerproj.stores.backends import Backends

logger = logging.getLogger(__name__)
_MOST_IDLE_S = 30
_REPORT_EVERY_S = 3
_EMBED_AFTER_A_CRAWL_S = 25
_AFTER_A_COMMAND_S = 30


def process(arguments: Namespace) -> int:
    if arguments.name:
        return _finish(arguments, *named_crawler(arguments))
    backends = backends_of(arguments)
    if arguments.beside is not None:
        os.nice(5)
    if not arguments.beside:
        stamp_log_lines()
    with (
        contextlib.suppress(KeyboardInterrupt),
        contextlib.closing(StandingProcessor(backends, only=arguments.beside or None)) as processor,
    ):
        if arguments.beside is None:
            backends.check(with_redis=False)
            logger.info("Processing the pages of all crawlers.")
            processor.run()
        else:
            threading.Thread(target=_stop_with_the_worker, daemon=True).start()
            processor.run(_MOST_IDLE_S)
    return 0


def _stop_with_the_worker() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def reprocess(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    backends.records.marks.mark_all(crawler.id)
    if arguments.detach:
        say(f"The pages of {crawler.name} are queued for the processor.")
        return 0
    return _finish(arguments, backends, crawler)


def _finish(arguments: Namespace, backends: Backends, crawler: Crawler) -> int:
    records = backends.records
    waiting, before = records.marks.count(crawler.id), records.processing.state(crawler.id)
    process_now(backends, crawler, embed_s=math.inf)
    # After an upgrade, it is the processor itself that queues the pages.
    after = records.processing.state(crawler.id)
    pages = waiting or after.get("pages_read", 0) - before.get("pages_read", 0)
    if arguments.json:
        show_json({"brand": crawler.brand, "crawler": crawler.name, "pages": pages})
    say(f"Processed {pages:,} {'page' if pages == 1 else 'pages'} of {crawler.name}.")
    return 0


def process_now(
    backends: Backends, crawler: Crawler, embed_s: float = _EMBED_AFTER_A_CRAWL_S
) -> None:
    """Make the pages searchable by keywords, and then embed them for at most `embed_s`."""
    records, report_at = backends.records, time.monotonic() + _REPORT_EVERY_S

    def report() -> None:
        nonlocal report_at
        if time.monotonic() > report_at:
            report_at = time.monotonic() + _REPORT_EVERY_S
            logger.info(
                "Reading and indexing pages: %s to go.", f"{records.marks.count(crawler.id):,}"
            )

    crawler = records.crawlers.with_id(crawler.id) or crawler
    try:
        catch_up(backends, crawler, report)
    except Unavailable:
        # The follow-up still runs, since only the search server may be down.
        _follow_up(backends, crawler)
        raise
    _follow_up(backends, crawler)
    if records.summaries.claims.state(crawler.id).get("requested"):
        from crawlerproj.processing.summaries.summarizer import summarize

        logger.info("Summarizing links and records, for `why`, `broken` and the console.")
        records.summaries.claims.end_cooldown(crawler.id)
        summarize(backends, crawler.id)
    _embed(backends, crawler, embed_s)


def process_briefly(backends: Backends, crawlers: Sequence[Crawler]) -> None:
    """Carry out what a command has just asked of the processor, unless that takes long."""
    deadline = time.monotonic() + _AFTER_A_COMMAND_S
    for crawler in crawlers:
        if crawler.options.process and catch_up(backends, crawler, lambda: None, deadline):
            _follow_up(backends, crawler)
        elif crawler.id in crawlers_to_process(backends.records):
            say(f"A worker does the rest, or: {program()} process {crawler.reference}")


def _embed(backends: Backends, crawler: Crawler, most_s: float) -> None:
    report_at = time.monotonic() + _REPORT_EVERY_S

    def report(left: int) -> None:
        nonlocal report_at
        if time.monotonic() > report_at:
            report_at = time.monotonic() + 3 * _REPORT_EVERY_S
            heads = pages_to_embed(backends.records, backends.settings, crawler.id, heads_only=True)
            what = "titles and headings" if heads else "text"
            pages = counted(heads or left, "page")
            logger.info("Embedding %s, for search by meaning: %s to go.", what, pages)

    if left := embed_now(backends, crawler, most_s, report):
        logger.info(
            "All pages are found by keywords, and %s are still to be embedded for search by "
            "meaning. A worker goes on with that, or: %s process %s",
            *(f"{left:,}", program(), crawler.reference),
        )


def _follow_up(backends: Backends, crawler: Crawler) -> None:
    records = backends.records
    for warning in entity_warnings(records, crawler):
        logger.warning("%s", warning)
    for url, reason, detail in islice(records.texts.problems(crawler.id), 1):
        logger.warning(
            "Not all could be read, such as %s (%s: %s). See: %s problems %s",
            *(url, reason, detail, program(), crawler.reference),
        )
    failures = [send_alerts_now(backends, crawler, channel) for channel in Channel]
    for failure in filter(None, [*failures, deliver_now(backends, crawler)]):
        logger.warning("%s. A worker or the next run will send the rest.", failure)
