"""scrapy-redis's start-URL protocol: each message starts an execution."""

import contextlib
import difflib
import json
import logging
import re
from asyncio import to_thread
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from redis import RedisError
from scrapy.settings import BaseSettings

from crawlerproj.control.coordinator.starting import start_execution
from crawlerproj.control.operations.crawler_management import check_crawler
from crawlerproj.core.model.crawler import DEFAULT_BRAND, FLAGS, CrawlerSpec, Options
from crawlerproj.core.model.errors import BadInput, CrawlerprojError, Unavailable, without_secrets
from crawlerproj.core.model.execution import iso
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.periodic_jobs import JobContext

logger = logging.getLogger(__name__)
_AT_ONCE = 16
_LONGEST_MESSAGE = 65_536
_REJECTED_KEPT = 10_000
_SECRETS = re.compile(
    r"""((?:pass|token|secret|auth|cookie|key)\w{0,20}["']\s*:\s*["'])[^"']*"""
    r"""|(?<![^\s"'])[^\s"'/:]+:(?!//)[^\s"'@]*(?=@)""",
    re.IGNORECASE,
)
_META_KEYS = [*Options.model_fields, "crawler_name", "brand"]


class StartUrls:
    """Reads the messages in one worker at a time, and removes each once its execution is saved.

    scrapy-redis itself pops a batch, which is lost if the process then dies.
    """

    every_s = 0.5

    def __init__(self, server: Any, key: str, settings: BaseSettings, *, job: str | None) -> None:
        self.role = f"start-urls {key}"
        self._server = server
        self._key = key
        self._job = job
        self._encoding = settings.get("REDIS_ENCODING") or "utf-8"
        self._is_set = settings.getbool("REDIS_START_URLS_AS_SET")
        self._is_sorted_set = settings.getbool("REDIS_START_URLS_AS_ZSET") and not self._is_set

    async def step(self, context: JobContext) -> bool:
        messages = await to_thread(self._peek)
        for message in messages:
            if execution := await to_thread(self._handle, context.backends, message):
                context.reconcile_soon(execution)
        return bool(messages)

    def pending(self) -> bool:
        return bool(self._peek())

    def _peek(self) -> list[bytes]:
        with self._reporting():
            if self._is_set:
                return list(self._server.srandmember(self._key, _AT_ONCE))
            read = self._server.zrevrange if self._is_sorted_set else self._server.lrange
            return list(read(self._key, 0, _AT_ONCE - 1))

    def _handle(self, backends: Backends, message: bytes) -> str | None:
        execution = problem = None
        try:
            execution = _start(backends, read_message(message, self._encoding), self._job)
        except Unavailable:
            raise
        except Exception as error:  # Whatever it is, it must not hold up the messages behind it.
            problem = str(error) if isinstance(error, CrawlerprojError) else repr(error)
        with self._reporting(), self._server.pipeline() as both:
            if self._is_set:
                both.srem(self._key, message)
            elif self._is_sorted_set:
                both.zrem(self._key, message)
            else:
                both.lrem(self._key, 1, message)
            if problem:
                text = _masked(message[:_LONGEST_MESSAGE].decode(errors="backslashreplace"))
                logger.warning("Set aside in %s:rejected: %.200r: %s", self._key, text, problem)
                entry = {"message": text, "reason": problem, "at": iso(datetime.now(UTC))}
                both.rpush(f"{self._key}:rejected", json.dumps(entry))
                both.ltrim(f"{self._key}:rejected", -_REJECTED_KEPT, -1)
            both.execute()
        return execution

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except RedisError as error:
            # After a failover, open connections would stay with the old primary.
            self._server.connection_pool.disconnect(inuse_connections=False)
            cause = without_secrets(str(error))
            if "WRONGTYPE" in cause:
                cause = "its type does not match REDIS_START_URLS_AS_SET and _AS_ZSET"
            raise Unavailable(f"cannot read {self._key} in Redis (REDIS_URL): {cause}") from error


def _masked(text: str) -> str:
    return _SECRETS.sub(lambda found: (found[1] or "") + "***", without_secrets(text))


def read_message(message: bytes, encoding: str) -> CrawlerSpec:
    if len(message) > _LONGEST_MESSAGE:
        raise BadInput(f"it is longer than {_LONGEST_MESSAGE} bytes")
    try:
        text = message.decode(encoding).lstrip("\ufeff").strip()
        fields = json.loads(text) if text.startswith("{") else {"url": text}
    except ValueError as error:
        raise BadInput(f"it is neither a URL nor JSON in {encoding}: {error}") from None
    url, meta = fields.get("url"), fields.get("meta") or {}
    if not isinstance(url, str) or not isinstance(meta, dict):
        raise BadInput('it needs a "url" that is text, and "meta" must be an object')
    if str(fields.get("method", "GET")).upper() != "GET":
        raise BadInput("only GET requests are sent")
    # People keep notes of their own in meta, but a near miss is a mistyped option.
    options = {k: v for k, v in meta.items() if difflib.get_close_matches(k, _META_KEYS, 1, 0.8)}
    brand, name = options.pop("brand", DEFAULT_BRAND), options.pop("crawler_name", None)
    return check_crawler([url], options, brand=str(brand), name=name and str(name))


def _start(backends: Backends, spec: CrawlerSpec, job: str | None) -> str:
    records = backends.records
    saved = records.crawlers.find(spec.brand, spec.name)
    if saved and not spec.name_was_chosen and saved.url_list != spec.url_list:
        spec = replace(spec, name=f"{spec.name[:55]}-{spec.url_list[:8]}")
        saved = records.crawlers.find(spec.brand, spec.name)
    latest = records.executions.latest(saved) if saved else None
    if latest and not latest.state.ended:
        running = latest.crawler
        same_options = all(getattr(running.options, k) == getattr(spec.options, k) for k in FLAGS)
        if running.url_list != spec.url_list or not same_options:
            raise BadInput(f"{spec.name} has an unfinished execution with other URLs or options")
    started = start_execution(
        backends, records.crawlers.save(spec), attached=False, scrapyd_job=job
    )
    logger.info("%s", started.announcement)
    return started.execution.id
