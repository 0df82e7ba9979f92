"""Reads a page's response into an item."""

from dataclasses import replace

from scrapy.http import Response

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.links import links_within_limits
from crawlerproj.core.extract.media_types import (
    HTML_TYPES,
    declared_type,
    image_type,
    is_image,
    sniffed_type,
)
from crawlerproj.core.extract.page_facts import PageFacts
from crawlerproj.core.extract.sitemap_parser import is_feed_or_sitemap
from crawlerproj.core.model.outcome import Reason, Verdict, permanent, skipped
from crawlerproj.core.model.page import CacheValidators, Content
from crawlerproj.core.model.task import Kind
from crawlerproj.core.policy.robots_rules import Directives, directives_in
from crawlerproj.engine.header_links import header_links
from crawlerproj.engine.internals import fields_of, header, header_values
from crawlerproj.engine.response_facts import facts_of, sitemap_in
from crawlerproj.items import PageItem, usable_item, verdict_item
from crawlerproj.spiders.parse_cache import cached_content
from crawlerproj.worker.scrapy_requests import failure_in
from crawlerproj.worker.task_fetch import TaskFetch

_LONGEST_VALIDATOR = 500
_FEED_BYTES = 5_000_000  # The links of a feed are stored with it.
ActionLinks = list[list[str]] | None


async def read_response(response: Response, fetch: TaskFetch) -> PageItem:
    if response.status == 304:
        return _read_not_modified(response, fetch)
    body, declared = response.body, declared_type(header(response, b"Content-Type"))
    # Errors and redirects get here only if their middleware is switched off.
    if response.status >= 300 or failure_in(response):
        return verdict_item(fetch, failure_in(response) or permanent(f"http_{response.status}"))
    if not body or body.isspace():
        return verdict_item(fetch, permanent(Reason.EMPTY), declared)
    media_type = (fetch.options.images and image_type(body)) or sniffed_type(declared, body)
    if _is_a_false_image(fetch, media_type):
        verdict = skipped(Reason.CONTENT_TYPE, "a page shows it as an image, but it is none")
        return verdict_item(fetch, verdict, media_type)
    if media_type is None:
        verdict = skipped(Reason.CONTENT_TYPE, "neither text nor a known kind of document")
        return verdict_item(fetch, verdict, declared)
    read = _read_html if media_type in HTML_TYPES else _read_file
    return await read(response, fetch, media_type)


def _is_a_false_image(fetch: TaskFetch, media_type: str | None) -> bool:
    """Tell whether something else has used an image's exemption from the scope."""
    task = fetch.task
    claims_to_be_one = task.kind is Kind.IMAGE and not is_image(media_type)
    return claims_to_be_one and fetch.scope.refusal(task.url, task.depth) is not None


def _read_not_modified(response: Response, fetch: TaskFetch) -> PageItem:
    """Stand the stored page in for the body that the site did not send."""
    known, directives = fetch.known, _directives(response)
    if known is None or known.content is None or known.validators is None:
        return verdict_item(fetch, permanent("http_304", "nothing was stored to compare with"))
    nofollow = directives.nofollow or known.validators.nofollow
    if directives.noindex:
        verdict = skipped(Reason.NOINDEX)
        return _not_stored(fetch, verdict, known.content, known.action_links, follow=not nofollow)
    item = usable_item(fetch, known.content, replace(known.validators, nofollow=nofollow))
    item.hash, item.page.body = known.content.hash, known.body
    item.page.action_links = known.action_links
    return item


async def _read_html(response: Response, fetch: TaskFetch, media_type: str) -> PageItem:
    options, size = fetch.options, len(response.body)
    if size > (limit := options.byte_limit(html=True)):
        return verdict_item(fetch, permanent(Reason.TOO_LARGE, f"over {limit:,} bytes"), media_type)
    if cached := await cached_content(response, fetch, media_type):
        item = _storable(response, fetch, cached, _directives(response))
        item.hash = cached.hash
        return item
    facts = await facts_of(response, fetch, media_type)
    content, fetch.notes.read = facts.content, None
    content.language = content.language or _language(response)
    directives = _directives(response, *facts.robots)
    if facts.refreshes_to:
        verdict = fetch.note_redirect(facts.refreshes_to)
        follow = facts.refresh_s > 0 and not directives.nofollow
        return _not_stored(fetch, verdict, content, facts.action_links, follow=follow)
    if trap := _trap_in(facts, fetch):
        return _not_stored(fetch, trap, content, None, follow=False)
    item = _storable(response, fetch, content, directives, facts.action_links)
    item.wall = facts.wall
    item.unstored = (content, response.body) if directives.noindex else None
    if options.cut_traps:
        admission, (path, _, query) = fetch.admission, fetch.url.partition("?")
        item.worth = admission.machinery.novelty.worth_of(
            fetch.url,
            content,
            lambda: facts.pieces,
            noindex=directives.noindex,
            has_a_bare_page=admission.has_offered(path),
        )
        content.worth = item.worth if query else None
    return item


def _trap_in(facts: PageFacts, fetch: TaskFetch) -> Verdict | None:
    if (text := facts.text) is None or not fetch.scope.may_cut(fetch.url):
        return None
    return fetch.duplicate_traps.verdict_on(fetch.url, facts.content.links, lambda: text)


async def _read_file(response: Response, fetch: TaskFetch, media_type: str) -> PageItem:
    body, content_type = response.body, header(response, b"Content-Type")
    content = Content(media_type, len(body), language=_language(response))
    if is_image(media_type):
        content.title = fetch.task.alt
    elif is_feed_or_sitemap(body[:4096]) and (feed := await sitemap_in(body[:_FEED_BYTES], fetch)):
        content.links = links_within_limits(feed.urls + feed.sitemaps)
    else:
        content.links = header_links(response)
    if "charset" in (content_type or "").lower():
        content.charset = as_utf8(body[:4], content_type)[1]
    return _storable(response, fetch, content, _directives(response))


def _storable(
    response: Response,
    fetch: TaskFetch,
    content: Content,
    directives: Directives,
    action_links: ActionLinks = None,
) -> PageItem:
    if directives.noindex:
        verdict, follow = skipped(Reason.NOINDEX), not directives.nofollow
        return _not_stored(fetch, verdict, content, action_links, follow=follow)
    item = usable_item(fetch, content, _validators(response, directives))
    fields = fields_of(response.headers).items()
    item.headers = [(name, value) for name, values in fields for value in values]
    item.body, item.page.action_links = response.body, action_links
    return item


def _not_stored(
    fetch: TaskFetch, verdict: Verdict, content: Content, action_links: ActionLinks, *, follow: bool
) -> PageItem:
    item = verdict_item(fetch, verdict, content.content_type, content.title)
    if follow:
        item.page.passing_links, item.page.action_links = content.links, action_links
    else:
        item.page.withheld_links = content.links
    return item


def _directives(response: Response, *from_meta_tags: str) -> Directives:
    sent = [value.decode("latin-1") for value in header_values(response, b"X-Robots-Tag")]
    return directives_in([*sent, *from_meta_tags])


def _language(response: Response) -> str | None:
    languages = header(response, b"Content-Language")
    return languages.partition(",")[0].strip()[:35] if languages else None


def _validators(response: Response, directives: Directives) -> CacheValidators:
    last_modified = _validator(response, b"Last-Modified")
    if last_modified and last_modified == header(response, b"Date"):
        last_modified = None  # The page may change again within the same second.
    return CacheValidators(_validator(response, b"Etag"), last_modified, directives.nofollow)


def _validator(response: Response, name: bytes) -> str | None:
    """Return the header's value, if it can be sent back exactly as it came."""
    value = header(response, name) or ""
    safe = value.isascii() and value.isprintable() and len(value) <= _LONGEST_VALIDATOR
    return value if value and safe else None
