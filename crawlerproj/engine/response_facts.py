"""Parses a page or a robots.txt once, in a way that holds up no other crawler."""

import asyncio
from collections.abc import Collection
from functools import partial

from scrapy.http import Response

from crawlerproj.core.extract.page_facts import PageContext, PageFacts, read_page
from crawlerproj.core.extract.sitemap_parser import Sitemap, read_sitemap
from crawlerproj.core.model.options import Compare
from crawlerproj.core.policy.robots_rules import RobotsRules
from crawlerproj.core.policy.wall_rules import was_redirected
from crawlerproj.engine.header_links import header_links
from crawlerproj.engine.internals import header, header_values
from crawlerproj.worker.fetch import Fetch
from crawlerproj.worker.scrapy_requests import TaskEnded, internal_error
from crawlerproj.worker.task_fetch import TaskFetch

_DEARNESS_OF_RULES = 8
_DEARNESS_OF_SITEMAPS = 3
_DEARNESS_OF_GZIP = 1000  # It can hold that many times its own size.
_read_with_dates = partial(read_sitemap, with_dates=True)


async def facts_of(response: Response, fetch: TaskFetch, media_type: str) -> PageFacts:
    """Read an HTML page, unless a middleware has had this very response read."""
    body, context = response.body, _context_of(response, fetch, media_type)
    if (read := fetch.notes.read) and read[0] is body and read[1] == context:
        return read[2]
    try:
        facts = await fetch.work.compute(fetch, len(body), read_page, body, context)
    except (KeyboardInterrupt, SystemExit, GeneratorExit, asyncio.CancelledError):
        raise
    except BaseException as error:  # A panic in a native parser is no Exception.
        raise TaskEnded(internal_error(fetch.url, error)) from None
    fetch.notes.read = body, context, facts
    return facts


async def sitemap_in(body: bytes, fetch: Fetch, *, with_dates: bool = False) -> Sitemap | None:
    dearness = _DEARNESS_OF_GZIP if body.startswith(b"\x1f\x8b") else _DEARNESS_OF_SITEMAPS
    read = _read_with_dates if with_dates else read_sitemap
    return await fetch.work.compute(fetch, len(body), read, body, fetch.url, dearness=dearness)


async def rules_in(response: Response, fetch: Fetch, agents: Collection[str]) -> RobotsRules:
    body = response.body if response.status < 300 else b""
    return await fetch.work.compute(
        fetch, len(body), RobotsRules, body, agents, dearness=_DEARNESS_OF_RULES
    )


def _context_of(response: Response, fetch: TaskFetch, media_type: str) -> PageContext:
    options, rendered = fetch.options, fetch.notes.rendered
    stored = fetch.known.content if fetch.known else None
    # A page with Last-Modified is usually static, so it is spared the fingerprint. The dedupe
    # pipeline compares it with the stored one if the bytes ever differ.
    may_have_noise = options.compare is Compare.CONTENT and (
        rendered or not header_values(response, b"Last-Modified")
    )
    return PageContext(
        fetch.url,
        media_type,
        header(response, b"Content-Type"),
        header(response, b"Refresh"),
        header_links(response),
        asked_for=(*fetch.task.chain, fetch.url)[0],
        redirected=was_redirected(fetch.task),
        stored_size=stored.size if stored else 0,
        stored_hash=stored.hash if stored else None,
        rendered=rendered,
        with_actions=options.auth is not None,
        with_feeds=bool(options.fast_crawl),
        with_images=options.images,
        with_pieces=options.cut_traps,
        same_link=fetch.scope.link_identity if may_have_noise else None,
    )
