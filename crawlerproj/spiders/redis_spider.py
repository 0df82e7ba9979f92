"""Feeds a user's RedisSpider its messages, in place of scrapy-redis's popping."""

import logging
import math
import secrets
import time
from asyncio import to_thread
from typing import Any

from scrapy import signals
from scrapy.exceptions import CloseSpider, DontCloseSpider
from scrapy.utils.defer import deferred_from_coro
from scrapy_redis.connection import get_redis_from_settings
from scrapy_redis.spiders import RedisMixin

from crawlerproj.core.model.environment import program
from crawlerproj.core.model.errors import BadInput, without_secrets
from crawlerproj.engine.internals import is_closing
from crawlerproj.engine.task_output import TaskOutput, producing
from crawlerproj.spiders.message_reader import Batch, MessageReader
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.frontier.start_url_queue import Message
from crawlerproj.stores.periodic_jobs import JobContext, PeriodicJob
from crawlerproj.worker.assignment import worker_of

logger = logging.getLogger(__name__)
_AT_ONCE = 200
_MOST_OPEN_TASKS = 1000
_TRUST_A_COUNT_S = 2


def connect_redis_spider(spider: RedisMixin, backends: Backends) -> list[PeriodicJob]:
    """Point the spider at the crawler's Redis, and return the jobs that read its messages."""
    spider.setup_redis(spider.crawler)
    # Its client is from before REDIS_URL was resolved, when it may have named no Redis at all.
    decodes = spider.server.get_connection_kwargs().get("decode_responses", False)
    settings = spider.crawler.settings.copy()
    settings.set("REDIS_DECODE_RESPONSES", decodes, priority="cmdline")
    spider.server = get_redis_from_settings(settings)
    where = (
        without_secrets(backends.redis.url).partition("?")[0]
        if backends.settings.redis
        else f"the local Redis, since REDIS_URL is not set (`{program()} services status --json`)"
    )
    logger.info("Reading messages from the key %s in %s.", spider.redis_key, where)
    reader = MessageReader(backends, spider.redis_key, settings)
    return [SpiderMessages(spider, reader, decodes=decodes), IdleWatch(spider, reader)]


class SpiderMessages:
    """Has the spider make each message's requests, and removes the message once they are saved."""

    every_s = 0.25

    def __init__(self, spider: RedisMixin, reader: MessageReader, *, decodes: bool) -> None:
        self.role = reader.role
        self._spider = spider
        self._reader = reader
        self._decodes = decodes
        self._offered: tuple[Message, TaskOutput] | None = None
        self._session: str | None = None
        self._warned = False
        self._schedule_next_requests = spider.schedule_next_requests
        spider.fetch_data, spider.schedule_next_requests = self._fetch_data, self._when_idle

    async def step(self, context: JobContext) -> bool:
        state = worker_of(self._spider.crawler).state
        assert state.outbox
        if context.worker != self._session:
            # The reader before this one may have died between saving requests and queueing them.
            state.outbox.check_again()
            self._session = context.worker
        if not (room := self._room()) or not (batch := await to_thread(self._reader.peek, room)):
            return False
        if not self._room():
            return False
        close = self._make_requests(batch)
        await state.outbox.save()
        # If the execution has ended, the next one may have taken over its messages already.
        executions = context.backends.records.executions
        if await to_thread(executions.unfinished_among, [state.outbox.execution.id]):
            await to_thread(self._reader.acknowledge, batch)
        if close:
            engine = self._spider.crawler.engine
            deferred_from_coro(engine.close_spider_async(reason=close.reason))
        await state.polled.wait(self.every_s)  # Then the count of open tasks includes these.
        return bool(batch.accepted or batch.rejected or batch.repeats)

    def _room(self) -> int:
        """Return how many messages may be taken now."""
        crawler = self._spider.crawler
        state = worker_of(crawler).state
        status = state.attached_status
        if state.done or state.draining or not crawler.engine.running or is_closing(crawler):
            return 0
        if crawler.engine.paused or not (status and status.generation) or status.capped:
            return 0
        return max(min(_AT_ONCE, _MOST_OPEN_TASKS - status.open), 0)

    def _make_requests(self, batch: Batch) -> CloseSpider | None:
        """Sort the batch's messages, and stop at one for which the spider raises CloseSpider."""
        for message in batch.new:
            try:
                if not self._offer(message):
                    break
            except CloseSpider as close:
                batch.accepted += [] if self._offered else [message]
                return close
            except Exception as error:
                if self._offered:  # The spider had not seen the message, so that is not at fault.
                    raise
                batch.rejected[message] = error
            else:
                batch.accepted.append(message)
            finally:
                self._offered = None
        return None

    def _offer(self, message: Message) -> bool:
        """Queue the requests of the spider's `next_requests`. Return whether it took `message`."""
        spider, requests = self._spider, 0
        with producing(_new_output()) as output:
            self._offered = message, output
            for request in spider.next_requests() or ():
                spider.crawler.engine.crawl(request)
                requests += 1
        if self._offered and requests and not self._warned:
            logger.warning(
                "`next_requests` does not use `fetch_data`, so a crash may lose messages."
            )
            self._warned = True
        # A spider's own reader may skip a message on purpose.
        is_stock = type(spider).make_request_from_data is RedisMixin.make_request_from_data
        if is_stock and not (requests or self._offered):
            raise BadInput('it needs a "url"')
        return self._offered is None

    def _fetch_data(self, key: str, count: int = 1) -> list[Any]:
        """Stand in for scrapy-redis's function that pops a batch."""
        if self._offered is None:
            return []
        (message, output), self._offered = self._offered, None
        output.key = message.id  # Then a message that is read again gives the same tasks.
        return [message.text.decode(self._spider.redis_encoding) if self._decodes else message.text]

    def _when_idle(self) -> None:
        """Run `schedule_next_requests`, for a spider that has another source of requests too."""
        with producing(_new_output()):
            self._schedule_next_requests()


class IdleWatch:
    """Keeps the spider open while it has work, and spares its idle handler the calls to Redis."""

    role = None
    every_s = 0.5

    def __init__(self, spider: RedisMixin, reader: MessageReader) -> None:
        self._spider = spider
        self._reader = reader
        self._waiting = 0
        self._counted_at = -math.inf
        self._additions = 0
        spider.count_size = lambda key: self._waiting
        spider.crawler.signals.connect(self._stay_open_for_messages, signals.spider_idle)

    async def step(self, context: JobContext) -> bool:
        self._waiting = await to_thread(self._reader.waiting)
        self._counted_at = time.monotonic()
        outbox = worker_of(self._spider.crawler).state.outbox
        assert outbox
        if self._waiting or not outbox.settled or outbox.additions != self._additions:
            self._spider.spider_idle_start_time = math.ceil(time.time())
        self._additions = outbox.additions
        return False

    def _stay_open_for_messages(self) -> None:
        if self._waiting or time.monotonic() - self._counted_at > _TRUST_A_COUNT_S:
            raise DontCloseSpider


def _new_output() -> TaskOutput:
    return TaskOutput(secrets.token_hex(16), is_message=True)
