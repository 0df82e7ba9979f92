"""The commands `apply` and `delete`."""

import contextlib
import sys
from argparse import Namespace
from pathlib import Path

from crawlerproj.cli.context import backends_of, named_crawler
from crawlerproj.cli.terminal import say, show_json, show_table
from crawlerproj.control.operations import crawler_management
from crawlerproj.control.operations.fleet_status import warn_if_no_worker
from crawlerproj.control.operations.notifying import warn_if_no_mail_server
from crawlerproj.control.operations.operator_files import read_crawlers_file
from crawlerproj.core.model.crawler import CrawlerSpec
from crawlerproj.core.model.errors import BadInput, Unavailable
from crawlerproj.core.model.options import READING_OPTIONS
from crawlerproj.stores.backends import Backends

_REPROCESSED_FOR = READING_OPTIONS | {"max_loss"}


def apply(arguments: Namespace) -> int:
    specs = read_crawlers_file(Path(arguments.file), arguments.brand)
    backends = backends_of(arguments)
    changes = crawler_management.apply(backends, specs, dry_run=arguments.dry_run)
    rows = [(change.action, change.spec.brand, change.spec.name, change.keys) for change in changes]
    if arguments.json:
        for row in rows:
            show_json(dict(zip(("action", "brand", "name", "keys"), row, strict=True)))
    else:
        show_table(
            ["ACTION", "BRAND", "NAME", "CHANGED"], [(*row[:3], ", ".join(row[3])) for row in rows]
        )
    warn_if_no_mail_server(backends.settings, (spec.options for spec in specs))
    if arguments.dry_run:
        say("Nothing was saved: this was a dry run.")
    elif any(spec.options.schedule for spec in specs):
        with contextlib.suppress(Unavailable):
            warn_if_no_worker(backends, "no schedule is kept")
    if not arguments.dry_run:
        _reprocess(backends, [c.spec for c in changes if _REPROCESSED_FOR.intersection(c.keys)])
    return 0


def _reprocess(backends: Backends, specs: list[CrawlerSpec]) -> None:
    records = backends.records
    saved = [records.crawlers.get(spec.brand, spec.name) for spec in specs]
    if crawlers := [crawler for crawler in saved if records.executions.latest(crawler)]:
        from crawlerproj.cli.process_commands import process_briefly

        for crawler in crawlers:
            records.holds.request(crawler.id)
        say(f"Reading the stored pages of {', '.join(c.name for c in crawlers)} again.")
        process_briefly(backends, crawlers)


def delete(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    if not arguments.yes:
        if not sys.stdin.isatty():
            raise BadInput(f"this deletes all that {crawler.name} stored; add --yes to go ahead")
        print(
            f"Delete {crawler.name} and all that it stored? [y/N] ",
            end="",
            file=sys.stderr,
            flush=True,
        )
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            return 1
    crawler_management.delete_crawler(backends, crawler)
    say(f"Deleted {crawler.name}.")
    return 0
