"""The `map` command."""

import signal
from argparse import Namespace

from crawlerproj.cli import INTERRUPTED
from crawlerproj.cli.context import backends_of, overrides_of
from crawlerproj.cli.display import display_for_stderr
from crawlerproj.cli.flags import flag
from crawlerproj.cli.terminal import on_stop_signals, say, show_json, show_table
from crawlerproj.control.coordinator.starting import check_requirements, start_execution
from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.control.operations.mapping import pages_found, temporary_crawler, why_no_page
from crawlerproj.core.model.crawler import DEFAULT_BRAND
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.option_groups import MAP_OPTIONS
from crawlerproj.stores.backends import Backends


def map_site(arguments: Namespace) -> int:
    options = {key: value for key in MAP_OPTIONS if (value := getattr(arguments, key)) is not None}
    spec = check_crawler(arguments.urls, options, brand=DEFAULT_BRAND, name=None, spell=flag)
    backends = backends_of(arguments)
    check_requirements(spec.options, backends.settings)
    backends.check()
    with temporary_crawler(backends, spec) as crawler:
        execution = start_execution(backends, crawler, attached=True).execution
        ran_to_its_end = _run(backends, execution, arguments)
        execution = backends.records.executions.get(execution.id) or execution
        pages = list(pages_found(backends, execution))
        if ran_to_its_end and not pages:
            raise why_no_page(backends, execution)
        failed = backends.records.summary(execution).tally.counts.get("failed", 0)
    if arguments.json:
        for page in pages:
            show_json(page)
    else:
        show_table(("URL", "TITLE"), (list(page.values()) for page in pages))
    if failed:
        say(f"URLs that failed, and are not listed: {failed:,}.")
    if execution.stop_reason or execution.state is not State.FINISHED:
        say(f"The list may be incomplete ({execution.stop_reason or 'interrupted'}).")
    return 0 if ran_to_its_end else INTERRUPTED


def _run(backends: Backends, execution: Execution, arguments: Namespace) -> bool:
    from crawlerproj.cli import spider_runner

    process = spider_runner.new_process(overrides_of(arguments))
    scrapy_crawler = process.create_crawler(f"{execution.crawler.options.strategy}_pages")
    prepared = {"_backends": backends, "_execution": execution, "_process": False}
    try:
        addon = spider_runner.Runner(display_for_stderr()).run(process, scrapy_crawler, prepared)
    finally:
        on_stop_signals(signal.default_int_handler)
    return bool(addon.worker and addon.worker.state.done)
