"""The standing worker's periodic job that starts an execution for each start-URL message."""

import logging
from asyncio import to_thread
from dataclasses import replace

from crawlerproj.control.coordinator.starting import start_execution
from crawlerproj.core.model.crawler import Crawler, CrawlerSpec
from crawlerproj.core.model.errors import BadInput, Unavailable, WriteRefused
from crawlerproj.core.model.options import FLAGS
from crawlerproj.spiders.message_format import read_message
from crawlerproj.spiders.message_reader import MessageReader
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.frontier.start_url_queue import Message
from crawlerproj.stores.periodic_jobs import JobContext
from crawlerproj.stores.records.mongo_records import Records

logger = logging.getLogger(__name__)
_AT_ONCE = 16


class StartUrls:
    every_s = 0.5

    def __init__(self, reader: MessageReader, encoding: str, *, job: str | None) -> None:
        self.role = reader.role
        self._reader = reader
        self._encoding = encoding
        self._job = job

    async def step(self, context: JobContext) -> bool:
        if not (batch := await to_thread(self._reader.peek, _AT_ONCE)):
            return False
        for message in batch.new:
            try:
                execution = await to_thread(self._start, context.backends, message)
                context.reconcile_soon(execution, "")
                batch.accepted.append(message)
            except Exception as error:  # Whatever it is, it must not hold up the other messages.
                if isinstance(error, Unavailable) and not isinstance(error, WriteRefused):
                    raise
                batch.rejected[message] = error
        await to_thread(self._reader.acknowledge, batch)
        return True

    def _start(self, backends: Backends, message: Message) -> str:
        """Start the message's execution, unless an earlier try has, and return its id."""
        records, execution_id = backends.records, message.id[:12]
        if records.executions.existing([execution_id]):
            return execution_id
        spec = read_message(message.text, self._encoding, backends.settings)
        if not spec.name_was_chosen:
            spec = replace(spec, name=_name_for(spec, records))
        running = _running(records, spec.brand, spec.name)
        if running and not (_same_options(running, spec) and running.extras == spec.extras):
            raise BadInput(
                f"{spec.name} has an unfinished execution with other URLs, options, form data "
                "or meta"
            )
        started = start_execution(
            backends,
            records.crawlers.save(spec),
            attached=False,
            scrapyd_job=self._job,
            execution_id=execution_id,
        )
        logger.info("%s", started.announcement)
        return started.execution.id


def _name_for(spec: CrawlerSpec, records: Records) -> str:
    """Return the name that the URL gives, with a suffix if another request has that name too."""
    name, extras = spec.name, spec.extras
    if extras and extras.method != "GET":
        name = f"{spec.name[:55]}-{extras.form_digest[:8]}"
    elif (saved := records.crawlers.find(spec.brand, name)) and saved.url_list != spec.url_list:
        name = f"{spec.name[:55]}-{spec.url_list[:8]}"
    # Meta often has a job's id. It gives no name otherwise, or changes would never be found.
    running = _running(records, spec.brand, name)
    if running and _same_options(running, spec) and running.extras != spec.extras:
        name = f"{name[:55]}-{(extras.digest if extras else spec.url_list)[:8]}"
    return name


def _running(records: Records, brand: str, name: str) -> Crawler | None:
    """Return the crawler as its unfinished execution has it, if there is one."""
    saved = records.crawlers.find(brand, name)
    latest = records.executions.latest(saved) if saved else None
    return latest.crawler if latest and not latest.state.ended else None


def _same_options(running: Crawler, spec: CrawlerSpec) -> bool:
    return running.url_list == spec.url_list and all(
        getattr(running.options, key) == getattr(spec.options, key) for key in FLAGS
    )
