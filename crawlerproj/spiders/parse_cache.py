"""Spares an HTML page its parsing when the record of these very bytes is at hand."""

from scrapy.http import Response

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.model.outcome import USABLE
from crawlerproj.core.model.page import Content, hash_of
from crawlerproj.core.policy.novelty import has_variants
from crawlerproj.engine.header_links import header_links
from crawlerproj.engine.internals import header, header_values
from crawlerproj.worker.page_work import in_thread_if_large
from crawlerproj.worker.task_fetch import TaskFetch


async def cached_content(response: Response, fetch: TaskFetch, media_type: str) -> Content | None:
    """Return the stored facts, unless a header or an option could make more of the same bytes."""
    known, options, body = fetch.known, fetch.options, response.body
    if not (known and (stored := known.content) and known.validators and stored.size == len(body)):
        return None
    if known.row.outcome not in USABLE or known.validators.nofollow:
        return None
    if stored.rendered or fetch.notes.rendered or options.images != (stored.images is not None):
        return None
    if options.auth or known.action_links is not None or options.fast_crawl:
        return None
    if header_values(response, b"X-Robots-Tag") or header_values(response, b"Refresh"):
        return None
    if stored.hash != await in_thread_if_large(len(body), hash_of, body):
        return None
    applies = (
        stored.content_type == media_type
        and header(response, b"Content-Language") in (None, stored.language)
        and as_utf8(body, header(response, b"Content-Type"))[1] == stored.charset
        and all(link in stored.links for link in header_links(response))
        # The text is needed to judge the page, or the variants that it links to.
        and not (options.cut_traps and has_variants(fetch.url, stored))
        and not fetch.duplicate_traps.may_count(fetch.url, stored.links)
    )
    return stored if applies else None
