"""Spares an HTML page its parsing when it has come exactly as it is stored."""

from scrapy.http import Response

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.model.outcome import USABLE
from crawlerproj.core.model.page import hash_of
from crawlerproj.items import header, headers
from crawlerproj.worker.task_fetch import Visit


def would_read_the_same(response: Response, visit: Visit, media_type: str) -> bool:
    """False if a header or an option is there that could make more of the same bytes."""
    known, options, body = visit.known, visit.run.options, response.body
    if not (known and (stored := known.content) and known.validators and stored.size == len(body)):
        return False
    if (
        known.row.outcome not in USABLE
        or known.validators.nofollow
        or stored.rendered
        or visit.rendered
    ):
        return False
    if options.auth or known.action_links is not None or options.fast_crawl:
        return False
    if options.images != (stored.images is not None):
        return False
    if headers(response, b"X-Robots-Tag") or headers(response, b"Refresh"):
        return False
    language = header(response, b"Content-Language")
    return (
        (stored.content_type, stored.hash) == (media_type, hash_of(body))
        and language in (None, stored.language)
        and as_utf8(body, header(response, b"Content-Type"))[1] == stored.charset
        and not visit.run.copies.may_count(visit.url, stored.links)
    )
