"""Starts an execution in MongoDB. Reconciling gives it a frontier."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime

from crawlerproj.control.coordinator.spider_requests import unrecorded_requests
from crawlerproj.control.operations.conflicts import Conflict
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.environment import program
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import Options, Render
from crawlerproj.core.model.task import Kind
from crawlerproj.core.policy.address_rule import Address, private_hosts
from crawlerproj.core.policy.retry_rules import ATTACHED_RETRIES, DETACHED_RETRIES
from crawlerproj.core.policy.urls import literal_address, site_of
from crawlerproj.net.http.dns import look_up
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.secret_encryption import secrets_of

_MOST_HOSTS_LOOKED_UP = 200


@dataclass(frozen=True, slots=True)
class Start:
    execution: Execution
    resumed: bool
    outdated: bool  # True if a resumed execution's configuration differs from the saved one.
    detached: bool

    @property
    def announcement(self) -> str:
        crawler, number = self.execution.crawler, self.execution.number
        more = f" and {crawler.url_count - 1:,} more" if crawler.url_count > 1 else ""
        verb = "Resuming" if self.resumed else "Queued" if self.detached else "Starting"
        line = f"{verb} execution {number} of {crawler.name}"
        line += f": {crawler.first_url}{more}" if crawler.has_strategy else "."
        if self.outdated:
            line += (
                "\nIt keeps the URLs and options that it started with. To use the new ones now, "
                f"run `{program()} cancel {crawler.reference}` and start again."
            )
        return line


def start_execution(
    backends: Backends,
    crawler: Crawler,
    *,
    attached: bool,
    scrapyd_job: str | None = None,
    by_its_spider: bool = False,
    execution_id: str | None = None,
) -> Start:
    """Start an execution of the crawler, or resume its unfinished one.

    A new execution gets `execution_id`, if that is given.
    """
    executions, crawler = backends.records.executions, backends.records.within_caps(crawler)
    execution = executions.latest(crawler)
    resumed = execution is not None and not execution.state.ended
    running = execution.crawler if execution and resumed else crawler
    if not by_its_spider:
        check_needs_no_spider(running)
    if attached:
        check_requirements(
            running.options, backends.settings, secrets_of(running, backends.settings)
        )
    if execution is None or not resumed:
        execution = new_execution(backends, crawler, attached=attached, execution_id=execution_id)
    else:
        backends.check_store_is_the_same(crawler)
        executions.claim(execution.id, attached=attached)
        executions.move(execution.id, State.QUEUED, only_from=[State.PAUSED])
    if scrapyd_job:
        executions.record_job(execution.id, scrapyd_job)
    return Start(execution, resumed, execution.crawler != crawler, detached=not attached)


def take_over_messages(records: Records, execution: Execution) -> int:
    """Give the execution the messages' requests that the one before had taken, but never ran.

    They have left Redis, so nothing else would bring them back. Safe to repeat.
    """
    earlier = records.executions.numbered(execution.crawler, execution.number - 1)
    if earlier is None or earlier.crawler.spider != execution.crawler.spider:
        return 0
    keys = {t.key for t in unrecorded_requests(records, earlier) if t.kind is Kind.MESSAGE}
    keys -= records.requests.find(execution.id, keys).keys()
    records.requests.add(execution.id, list(records.requests.find(earlier.id, keys).values()))
    return len(keys)


def check_needs_no_spider(crawler: Crawler) -> None:
    if crawler.spider:
        raise Conflict(
            f"{crawler.name} needs the code of the spider {crawler.spider.name}, so only its "
            "`scrapy crawl` or `scrapy runspider` command starts and resumes it"
        )


def new_execution(
    backends: Backends,
    crawler: Crawler,
    *,
    attached: bool,
    turn: datetime | None = None,
    execution_id: str | None = None,
) -> Execution:
    """Create an execution and return it.

    If another process has started one meanwhile, or one exists for this scheduled time, return that
    one instead.
    """
    backends.check_store_is_the_same(crawler)
    retries = crawler.options.retries
    if retries is None:
        retries = ATTACHED_RETRIES if attached else DETACHED_RETRIES
    crawler = backends.records.within_caps(crawler)
    caps = backends.records.brands.caps(crawler.brand) if crawler.api_made else None
    return backends.records.executions.start(
        crawler,
        retries=retries,
        private_hosts=private_start_hosts(backends, crawler),
        attached=attached,
        turn=turn,
        execution_id=execution_id,
        page_cap=caps.page_cap_on(crawler.options) if caps else None,
    )


def private_start_hosts(backends: Backends, crawler: Crawler) -> tuple[str, ...]:
    starts = [] if crawler.api_made else backends.records.crawlers.urls(crawler)
    return private_hosts(_start_addresses(starts))


def check_requirements(
    options: Options, settings: Settings, secrets: Mapping[str, str] = os.environ
) -> None:
    """Raise unless this process has the secrets and the browser that a crawler needs."""
    if options.auth:
        options.auth.request_headers(secrets)
    if options.render in (Render.AUTO, Render.ALWAYS) or (options.auth and options.auth.browser):
        from crawlerproj.net.browser import ready_chromium

        ready_chromium(settings.browser_path)


def _start_addresses(urls: Sequence[str]) -> dict[str, list[Address]]:
    """Resolve the start URLs' hosts.

    A host that is not looked up, or not found, has no addresses and counts as public.
    """
    literals = {host: literal_address(host) for host in map(site_of, urls)}
    found = {host: [address] if address else [] for host, address in literals.items()}
    names = [host for host, address in literals.items() if not address][:_MOST_HOSTS_LOOKED_UP]
    with ThreadPoolExecutor(32) as pool:
        return found | dict(zip(names, pool.map(look_up, names), strict=True))
