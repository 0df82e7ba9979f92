"""Lets a subclass of a strategy spider make items and requests of its own, in `parse_page`."""

from collections.abc import AsyncIterator
from typing import Any

from scrapy import Request
from scrapy.http import Response
from scrapy.responsetypes import responsetypes
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.spider import iterate_spider_output
from twisted.python.failure import Failure

from crawlerproj.core.model.outcome import Outcome
from crawlerproj.engine.task_output import current_output
from crawlerproj.items import PageItem
from crawlerproj.scheduler import runner_of
from crawlerproj.spiders.base import FrontierSpider


class HookedSpider(FrontierSpider):
    def parse_page(self, response: Response) -> Any:
        """Override this to yield items and requests. It gets each page that is new or changed."""

    def parse(self, response: Response, **_: Any) -> Any:
        """Pass the page to `parse_page`, as for a request without a callback."""
        return self.parse_page(response)

    @classmethod
    def is_extended(cls) -> bool:
        return cls.parse_page is not HookedSpider.parse_page or cls.parse is not HookedSpider.parse

    def parse_task(self, response: Response) -> Any:
        return self._call_the_hook(response) if current_output() else super().parse_task(response)

    def report_failure(self, failure: Failure) -> Any:
        item = super().report_failure(failure)
        if item and (output := current_output()):
            output.page_item, item = item, None
        return item

    async def _call_the_hook(self, response: Response) -> AsyncIterator[Any]:
        output = current_output()
        assert output is not None
        item = await self._item_for(response)
        output.page_item = item = await runner_of(self.crawler).recorder.judge(item)
        item.fetch.finish()  # The site's lease need not wait for the user's code.
        if item.outcome in (Outcome.NEW, Outcome.CHANGED):
            response.meta["depth"] = item.fetch.task.depth
            results = await ensure_awaitable(
                iterate_spider_output(self.parse(_typed(response, item)))
            )
            async for result in as_async_generator(results):
                yield result


def _typed(response: Response, item: PageItem) -> Response:
    """Return the response as a spider expects it: with selectors, and with a `meta` of its own."""
    content, body = item.page.content, response.body
    assert content is not None
    kind = responsetypes.from_mimetype(content.content_type)
    charset = {"encoding": content.charset} if content.charset and kind is not Response else {}
    request = Request(item.url, meta={"depth": item.fetch.task.depth})
    return kind(item.url, response.status, response.headers, body, request=request, **charset)  # type: ignore[arg-type]
