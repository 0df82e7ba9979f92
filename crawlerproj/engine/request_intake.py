"""Turns the requests of a user's spider into tasks."""

import logging
import time
from base64 import urlsafe_b64encode
from contextlib import suppress
from hashlib import blake2b
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter, RFPDupeFilter
from scrapy.utils.misc import build_from_crawler, load_object

from crawlerproj.core.model.task import Kind, RequestTask
from crawlerproj.engine.payloads import Payloads, Refused
from crawlerproj.engine.task_output import TaskOutput, current_output
from crawlerproj.worker.outbox import Outbox
from crawlerproj.worker.worker import Worker

logger = logging.getLogger(__name__)
_SCRAPY_REDIS_FILTER = "scrapy_redis.dupefilter.RFPDupeFilter"


class RequestIntake:
    def __init__(self, crawler: Crawler, worker: Worker, outbox: Outbox) -> None:
        assert crawler.spider
        self._crawler = crawler
        self._worker = worker
        self._outbox = outbox
        self._max_depth = outbox.execution.crawler.options.max_depth
        self.payloads = Payloads(crawler.spider, worker.backends.settings)
        self.yielded_at: WeakKeyDictionary[Request, str] = WeakKeyDictionary()
        # Whether all start requests that this process has sent went to private addresses.
        self.starts_are_private: bool | None = None
        self._without_a_task = TaskOutput("start")
        self._seen: set[str] = set()  # It spares the stores most duplicates. They find the rest.
        kind = load_object(crawler.settings["DUPEFILTER_CLASS"])
        self._filters = kind is not BaseDupeFilter
        is_usual = kind in (BaseDupeFilter, RFPDupeFilter, load_object(_SCRAPY_REDIS_FILTER))
        self.users_filter: BaseDupeFilter | None = (
            None if is_usual else build_from_crawler(kind, crawler)
        )

    def parent(self) -> TaskOutput:
        return current_output() or self._without_a_task

    def new_key(self, request: Request, parent: TaskOutput) -> str | None:
        """Return the request's key, or None if it is a duplicate.

        The key of an unfiltered request derives from its parent's, so that a callback which runs
        again after a crash yields the same tasks.
        """
        name = self._crawler.request_fingerprinter.fingerprint(request)
        if request.dont_filter or not self._filters:
            if parent is self._without_a_task and not request.meta.get("is_start_request"):
                # A signal's handler need not make the same requests after a restart.
                with suppress(Refused):
                    name = blake2b(self.payloads.as_json(request).encode()).digest()
            parent.repeats[name] += 1
            name += f" {parent.key} {parent.repeats[name]}".encode()
        elif self.users_filter and self.users_filter.request_seen(request):
            self.users_filter.log(request, self._crawler.spider)  # type: ignore[arg-type]
            return None
        key = urlsafe_b64encode(blake2b(name, digest_size=12).digest()).decode()
        if key in self._seen:
            self._crawler.stats.inc_value("dupefilter/filtered")
            return None
        self._seen.add(key)
        return key

    def add(self, request: Request, url: str, key: str, parent: TaskOutput) -> bool:
        """Put the request's task into the outbox. Return False if it will not be sent."""
        status = self._worker.state.attached_status
        depth = request.meta.get("depth")
        depth = depth if type(depth) is int and 0 <= depth < 2**31 else parent.depth + 1
        too_deep = self._max_depth is not None and depth > self._max_depth
        if too_deep or (status and status.capped and not parent.is_message):
            return False
        task = RequestTask(
            url,
            depth,
            parent.url,
            kind=Kind.MESSAGE if parent.is_message else Kind.REQUEST,
            key=key,
            priority=max(-(2**31), min(request.priority, 2**31)),
            method=request.method,
            private=self._inherited_privacy(request, parent),
            not_before=parent.not_before,
            made_at=time.time(),
            page=parent.page,
        )
        try:
            task.payload = self.payloads.pack(request)
        except Refused as refusal:
            task.refusal = self._report(request, refusal, parent)
        self._outbox.add(task)
        if not parent.from_the_web:
            self._worker.sync_soon()
        self._crawler.stats.inc_value("scheduler/enqueued")
        return task.refusal is None

    def _inherited_privacy(self, request: Request, parent: TaskOutput) -> bool | None:
        if parent is self._without_a_task and not request.meta.get("is_start_request"):
            return self.starts_are_private  # Its URL may well come from a page.
        return parent.private

    def _report(self, request: Request, refusal: Refused, parent: TaskOutput) -> str:
        place = self.yielded_at.get(request)
        detail = f"{place}: {refusal}" if place else str(refusal)
        source = f" from {parent.url}" if parent.url else ""
        logger.error("Refused %s%s: %s.", request, source, detail)
        self._crawler.stats.inc_value("scheduler/unserializable")
        return detail
