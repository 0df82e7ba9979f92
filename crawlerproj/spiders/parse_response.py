"""Reads a page's response into an item."""

from dataclasses import replace
from functools import partial

from scrapy.http import Response

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.html import HtmlFacts, read_html
from crawlerproj.core.extract.images import images_in
from crawlerproj.core.extract.links import links_within_limits
from crawlerproj.core.extract.media_types import (
    HTML_TYPES,
    declared_type,
    image_type,
    is_image,
    sniffed_type,
)
from crawlerproj.core.extract.needs_javascript import needs_javascript
from crawlerproj.core.extract.noise import fingerprint
from crawlerproj.core.extract.sitemap_parser import is_feed_or_sitemap, read_sitemap
from crawlerproj.core.extract.visible_text import text_pieces
from crawlerproj.core.extract.walls import wall_in
from crawlerproj.core.model.crawler import Compare
from crawlerproj.core.model.outcome import Reason, Verdict, permanent, skipped
from crawlerproj.core.model.page import CacheValidators, Content
from crawlerproj.core.model.task import Kind
from crawlerproj.core.policy.calendar_traps import template_hash_of
from crawlerproj.core.policy.robots_rules import Directives, directives_in
from crawlerproj.core.policy.wall_rules import Wall, is_bare, was_redirected
from crawlerproj.engine.internals import fields_of, header, header_values
from crawlerproj.items import PageItem, usable_item, verdict_item
from crawlerproj.spiders.header_links import header_links
from crawlerproj.spiders.parse_cache import cached_content
from crawlerproj.worker.scrapy_requests import failure_in
from crawlerproj.worker.task_fetch import TaskFetch

_LONGEST_VALIDATOR = 500
_LARGEST_NOTICE = 200_000
_FEED_BYTES = 5_000_000  # A feed is read on the event loop, and its links are stored with it.
ActionLinks = list[list[str]] | None


def read_response(response: Response, fetch: TaskFetch) -> PageItem:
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
    return (_read_html if media_type in HTML_TYPES else _read_file)(response, fetch, media_type)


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


def _read_html(response: Response, fetch: TaskFetch, media_type: str) -> PageItem:
    options = fetch.options
    parsed, fetch.notes.parsed = fetch.notes.parsed, None  # The item must not keep a tree alive.
    if len(response.body) > (limit := options.byte_limit(html=True)):
        return verdict_item(fetch, permanent(Reason.TOO_LARGE, f"over {limit:,} bytes"), media_type)
    if cached := cached_content(response, fetch, media_type):
        item = _storable(response, fetch, cached, _directives(response))
        item.hash = cached.hash
        return item
    facts = read_html(
        response.body,
        fetch.url,
        header(response, b"Content-Type"),
        with_actions=options.auth is not None,
        with_feeds=bool(options.fast_crawl),
        refresh=header(response, b"Refresh"),
        header_links=header_links(response),
        with_routes=fetch.notes.rendered,
        parsed=parsed,
    )
    content = _content_of(response, fetch, media_type, facts)
    directives = _directives(response, *facts.robots)
    if facts.refreshes_to:
        verdict = fetch.note_redirect(facts.refreshes_to)
        follow = facts.refresh_s > 0 and not directives.nofollow
        return _not_stored(fetch, verdict, content, facts.action_links, follow=follow)
    traps = fetch.duplicate_traps
    if fetch.scope.may_cut(fetch.url) and (
        trap := traps.verdict_on(fetch.url, facts.links, facts.text)
    ):
        return _not_stored(fetch, trap, content, None, follow=False)
    item = _storable(response, fetch, content, directives, facts.action_links)
    item.wall = _wall_in(facts, fetch, len(response.body))
    item.unstored = (content, response.body) if directives.noindex else None
    if options.cut_traps:
        admission, (path, _, query) = fetch.admission, fetch.url.partition("?")
        item.worth = admission.machinery.novelty.worth_of(
            fetch.url,
            content,
            partial(text_pieces, facts.tree),
            noindex=directives.noindex,
            has_a_bare_page=admission.has_offered(path),
        )
        content.worth = item.worth if query else None
    return item


def _wall_in(facts: HtmlFacts, fetch: TaskFetch, size: int) -> Wall | None:
    stored = fetch.known.content if fetch.known else None
    shrunk = stored is not None and 10 * size < 9 * stored.size
    unusual = shrunk or was_redirected(fetch.task) or is_bare(fetch.url, facts.links)
    thorough = unusual and size <= _LARGEST_NOTICE
    asked_for = (*fetch.task.chain, fetch.url)[0]
    return wall_in(
        facts.tree, facts.utf8, facts.title, len(facts.links), asked_for, thorough=thorough
    )


def _content_of(response: Response, fetch: TaskFetch, media_type: str, facts: HtmlFacts) -> Content:
    rendered = fetch.notes.rendered
    # A page with Last-Modified is usually static, so it is spared the fingerprint. The dedupe
    # pipeline computes that if the bytes ever differ.
    may_have_noise = fetch.options.compare is Compare.CONTENT and (
        rendered or not header_values(response, b"Last-Modified")
    )
    return Content(
        media_type,
        len(response.body),
        charset=facts.charset,
        title=facts.title,
        description=facts.description,
        language=facts.language or _language(response),
        canonical_url=facts.canonical_url,
        links=facts.links,
        images=images_in(facts.tree, facts.base) if fetch.options.images else None,
        fingerprint=fingerprint(facts.utf8, fetch.scope.link_identity) if may_have_noise else None,
        template_hash=template_hash_of(fetch.url, facts.links, facts.text),
        safe_to_parse=facts.safe_to_parse,
        shell=not rendered and needs_javascript(facts.tree),
        rendered=rendered,
    )


def _read_file(response: Response, fetch: TaskFetch, media_type: str) -> PageItem:
    body, content_type = response.body, header(response, b"Content-Type")
    content = Content(media_type, len(body), language=_language(response))
    if is_image(media_type):
        content.title = fetch.task.alt
    elif is_feed_or_sitemap(body[:4096]) and (feed := read_sitemap(body[:_FEED_BYTES], fetch.url)):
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
