"""Stores what a user's spider makes of a task: its items, together with the page and the row."""

import logging
import re
from collections import Counter
from typing import Any, Self

from itemadapter import ItemAdapter, is_item
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.http import Response, TextResponse
from scrapy.utils.misc import build_from_crawler, load_object
from scrapy.utils.serialize import ScrapyJSONEncoder

from crawlerproj.core.extract.html import read_html
from crawlerproj.core.extract.links import links_within_limits
from crawlerproj.core.extract.media_types import HTML_TYPES, declared_type, sniffed_type
from crawlerproj.core.model.item import LARGEST_ITEM_BYTES, ItemBatch, digest_of
from crawlerproj.core.model.options import Options
from crawlerproj.core.model.outcome import USABLE, Outcome, Reason, Verdict, permanent
from crawlerproj.core.model.page import CacheValidators, Content, hash_of
from crawlerproj.core.policy.retry_rules import failure_for
from crawlerproj.engine.feeds import ResumedFeeds, flush_feeds
from crawlerproj.engine.internals import fields_of, header
from crawlerproj.engine.task_output import TaskOutput, current_output
from crawlerproj.items import PageItem, not_stored_instead, usable_item, verdict_item
from crawlerproj.pipelines.dedupe import DedupePipeline
from crawlerproj.pipelines.hash import HashPipeline
from crawlerproj.pipelines.store import StorePipeline
from crawlerproj.pipelines.walls import WallPipeline
from crawlerproj.scheduler import runner_of
from crawlerproj.worker.assignment import worker_of
from crawlerproj.worker.scrapy_requests import internal_error, redirect_of
from crawlerproj.worker.task_fetch import TaskFetch

logger = logging.getLogger(__name__)
_USUAL_LIMITS = Options()
_END_OF_HEAD = re.compile(rb"</head|<body", re.IGNORECASE)
_LONGEST_HEAD = 100_000


class SpiderResultsPipeline:
    """As the last pipeline, it gets the items that the user's pipelines have let through.

    Pages go through the hash, dedupe and store pipelines here, where the user's never see them.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._worker = worker_of(crawler)
        given = crawler.settings.getdict("ITEM_PIPELINES")
        off = {load_object(path) for path, order in given.items() if order is None}
        self._dedupe = None if DedupePipeline in off else DedupePipeline.from_crawler(crawler)
        self._walls = None if WallPipeline in off else WallPipeline.from_crawler(crawler)
        self._hash, self._store = HashPipeline(), build_from_crawler(StorePipeline, crawler)
        self._encoder = _ItemEncoder(separators=(",", ":"))
        self._start_items: Counter[str] = Counter()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open_spider(self) -> None:
        runner_of(self._crawler).recorder = self

    def process_item(self, item: Any) -> Any:
        output = current_output()
        if output and output.interrupted:
            raise DropItem("its page is fetched again when the crawl resumes", log_level="DEBUG")
        if not is_item(item):
            return item
        text = self._encoder.encode(_fields_of(item))
        if len(text) > LARGEST_ITEM_BYTES:
            problem = f"an item is over {LARGEST_ITEM_BYTES:,} bytes"
            logger.error(
                "Not stored, though feeds get it: %s (%s).", problem, output and output.url
            )
            if output:
                output.error = problem
        elif output:
            output.items.append(text)
        elif outbox := self._worker.state.outbox:
            # `start` runs again after a restart, and need not yield the same items.
            key = digest_of(text)
            self._start_items[key] += 1
            outbox.add_items(ItemBatch(f"start-{key}-{self._start_items[key]}", None, [text]))
            if (feeds := self._crawler.get_extension(ResumedFeeds)) and feeds.take_repeat(key):
                raise DropItem("the feeds have it from before the restart", log_level="DEBUG")
        return item

    async def judge(self, item: PageItem) -> PageItem:
        item = self._hash.process_item(item)
        if self._dedupe:
            item = await self._dedupe.process_item(item)
        if self._walls and item.fetch.is_page:
            item = await self._walls.process_item(item)
        return item

    async def record(
        self, fetch: TaskFetch, result: Response | Verdict | None, output: TaskOutput
    ) -> None:
        try:
            item = output.page_item or await self.judge(_item_for(fetch, result, output))
        except Exception as error:
            item = verdict_item(fetch, internal_error(fetch.url, error))
        if output.error and item.outcome in USABLE:
            # The page is not stored, so `parse_page` gets it again in the next execution.
            item = not_stored_instead(item, permanent(Reason.INTERNAL, output.error))
        item.items = ItemBatch(output.key, fetch.url, output.items, output.page)
        if output.items:
            flush_feeds(self._crawler)
        self._store.process_item(item)


def _fields_of(item: Any) -> Any:
    """Return the item's fields as a feed would have them."""
    if type(item) is dict:
        return item
    adapter = ItemAdapter(item)
    return {
        name: serialize(value)
        if (serialize := adapter.get_field_meta(name).get("serializer"))
        else value
        for name, value in adapter.items()
    }


def _with_text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _with_text_keys(each) for key, each in value.items()}
    return list(map(_with_text_keys, value)) if isinstance(value, list | tuple) else value


class _ItemEncoder(ScrapyJSONEncoder):
    def encode(self, o: Any) -> str:
        try:
            return super().encode(o)
        except TypeError:  # A key is of a type that JSON lacks.
            return super().encode(_with_text_keys(o))

    def default(self, o: Any) -> Any:
        """Write what JSON lacks as text, since a feed in another format may well take it."""
        if isinstance(o, bytes):
            return o.decode(errors="backslashreplace")
        try:
            return super().default(o)
        except TypeError:
            return str(o)


def _item_for(fetch: TaskFetch, result: Response | Verdict | None, output: TaskOutput) -> PageItem:
    if not isinstance(result, Response):
        lost = permanent(Reason.INTERNAL, output.error or "a spider middleware dropped the page")
        return verdict_item(fetch, result or lost)
    fetch.status, body = result.status, result.body
    declared = declared_type(header(result, b"Content-Type"))
    if result.status >= 300:
        fetch.notes.redirects_to = redirect_of(result)
        redirected = fetch.notes.redirects_to and Verdict(Outcome.REDIRECTED)
        return verdict_item(fetch, redirected or failure_for(result.status), declared)
    media_type = sniffed_type(declared, body)
    if not (media_type and _is_the_urls_page(result, fetch, media_type)):
        item = verdict_item(fetch, Verdict(Outcome.NEW), media_type or declared)
        item.hash = hash_of(body)
        return item
    content = Content(media_type, len(body), links=links_within_limits(list(output.links)))
    content.charset = result.encoding if isinstance(result, TextResponse) else None
    if media_type in HTML_TYPES:
        _read_the_head(content, result, fetch.url)
    item = usable_item(fetch, content, CacheValidators())
    fields = fields_of(result.headers).items()
    item.body, item.headers = body, [(name, v) for name, values in fields for v in values]
    return item


def _read_the_head(content: Content, response: Response, url: str) -> None:
    """Add what search and exports show of a page. The spider has read the rest its own way."""
    end = _END_OF_HEAD.search(response.body, 0, _LONGEST_HEAD)
    head = response.body[: end.start() if end else _LONGEST_HEAD]
    facts = read_html(head, url, f"charset={content.charset}")
    content.title, content.description = facts.title, facts.description
    content.language, content.canonical_url = facts.language, facts.canonical_url


def _is_the_urls_page(response: Response, fetch: TaskFetch, media_type: str) -> bool:
    """Tell whether the body is to be stored. A URL has one page, however often it is requested."""
    request, known = response.request, fetch.known
    if fetch.execution.crawler.has_strategy or (known and known.serial == fetch.execution.serial):
        return False
    fits = 0 < len(response.body) <= _USUAL_LIMITS.byte_limit(html=media_type in HTML_TYPES)
    return fits and request is not None and request.method == "GET" and not request.body
