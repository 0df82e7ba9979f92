"""The commands `crawl` and `run`."""

import gc
from argparse import Namespace
from pathlib import Path

from crawlerproj.cli.context import backends_of, named_crawler, overrides_of
from crawlerproj.cli.display import display_for_stderr
from crawlerproj.cli.flags import flag
from crawlerproj.cli.summary import report
from crawlerproj.cli.terminal import say, show_json
from crawlerproj.control.coordinator.starting import check_requirements, start_execution
from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.control.operations.execution_lifecycle import queue_for_workers
from crawlerproj.control.operations.fleet_status import warn_if_no_worker
from crawlerproj.control.operations.notifying import warn_if_no_mail_server
from crawlerproj.control.operations.plan_preview import analyse_last_execution
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.environment import program
from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.core.model.execution import State
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import FLAGS
from crawlerproj.stores.backends import Backends


def crawl(arguments: Namespace) -> int:
    given = {key: getattr(arguments, key) for key in FLAGS}
    options = {key: value for key, value in given.items() if value is not None}
    if given_settings := _scrapy_settings(arguments):
        from crawlerproj.cli.scrapy_settings import implied_options

        options = implied_options(given_settings) | options
    urls = arguments.urls
    if arguments.urls_file:
        from crawlerproj.control.operations.operator_files import (
            read_urls_file,  # Most crawls need no such parser.
        )

        urls = urls + read_urls_file(Path(arguments.urls_file))
    spec = check_crawler(urls, options, brand=arguments.brand, name=arguments.name, spell=flag)
    backends = backends_of(arguments)
    if not arguments.detach:
        check_requirements(spec.options, backends.settings)
    backends.check()
    return _start(backends, backends.records.crawlers.save(spec), arguments)


def run(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    backends.check()
    return _start(backends, crawler, arguments)


def _scrapy_settings(arguments: Namespace) -> dict[str, str]:
    """Return the settings that are Scrapy's. Without any, a command need not import it so early."""
    overrides = overrides_of(arguments)
    return {k: v for k, v in overrides.items() if k.lower() not in Settings.model_fields}


def _start(backends: Backends, crawler: Crawler, arguments: Namespace) -> int:
    analyse_last_execution(backends, crawler)
    warn_if_no_mail_server(backends.settings, [crawler.options])
    if not arguments.detach:
        if crawler.options.schedule:
            warn_if_no_worker(backends, "the schedule is not kept")
        elif crawler.options.fast_crawl:
            warn_if_no_worker(backends, "no fast pass follows")
        return _work_on(backends, crawler, arguments)
    started = queue_for_workers(backends, crawler)
    say(started.announcement)
    if given_settings := _scrapy_settings(arguments):
        from crawlerproj.cli.scrapy_settings import warn_for_a_detached_crawl

        warn_for_a_detached_crawl(given_settings, started.execution.crawler.options)
    warn_if_no_worker(backends, "nothing is fetched")
    if arguments.json:
        execution = backends.records.executions.get(started.execution.id) or started.execution
        show_json(backends.records.summary(execution).as_json())
    else:
        say(f"Follow it with: {program()} wait {crawler.reference}")
    return 0


def _work_on(backends: Backends, crawler: Crawler, arguments: Namespace) -> int:
    started = start_execution(backends, crawler, attached=True)
    execution = started.execution
    try:
        say(started.announcement)
        gc.freeze()  # Otherwise the imports below make the collector walk all older objects.
        from crawlerproj.cli import spider_runner

        process = spider_runner.new_process(overrides_of(arguments))
        scrapy_crawler = process.create_crawler(f"{execution.crawler.options.strategy}_pages")
        prepared = {
            "_backends": backends,
            "_execution": execution,
            "_process": arguments.process is not False,
        }
        addon = spider_runner.Runner(display_for_stderr()).run(process, scrapy_crawler, prepared)
    except (KeyboardInterrupt, CrawlerprojError):
        backends.records.executions.move(execution.id, State.PAUSED, only_from=[State.QUEUED])
        raise
    return report(spider_runner.ending_of(addon, execution), as_json=arguments.json)
