"""From a response to an item."""

from dataclasses import replace

from scrapy.http import Response

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.html import HtmlFacts, read_html
from crawlerproj.core.extract.images import images_in
from crawlerproj.core.extract.links import that_fit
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
from crawlerproj.core.model.crawler import Compare
from crawlerproj.core.model.outcome import Reason, Verdict, permanent, skipped
from crawlerproj.core.model.page import CacheValidators, Content
from crawlerproj.core.model.task import Kind
from crawlerproj.core.policy.calendar_traps import template_hash_of
from crawlerproj.core.policy.robots_rules import Directives, directives_in
from crawlerproj.core.policy.urls import without_noise
from crawlerproj.items import PageItem, header, headers
from crawlerproj.spiders.parse_cache import would_read_the_same
from crawlerproj.worker.task_fetch import Visit

_LONGEST_VALIDATOR = 500
_FEED_BYTES = 5_000_000  # A page is read on the event loop, and its links are stored with it.


def read_response(response: Response, visit: Visit) -> PageItem:
    robots = [value.decode("latin-1") for value in headers(response, b"X-Robots-Tag")]
    if response.status == 304:
        return _not_modified(visit, directives_in(robots))
    url, body, options = visit.url, response.body, visit.run.options
    content_type = header(response, b"Content-Type")
    if not body or body.isspace():
        return PageItem(url, visit, permanent(Reason.EMPTY), declared_type(content_type))
    media_type = (options.images and image_type(body)) or sniffed_type(
        declared_type(content_type), body
    )
    shown = visit.task.kind is Kind.IMAGE
    if (
        shown
        and not is_image(media_type)
        and visit.run.admission.scope.refusal(url, visit.task.depth)
    ):
        verdict = skipped(Reason.CONTENT_TYPE, "a page shows it as an image, but it is none")
        return PageItem(url, visit, verdict, media_type)
    if media_type is None:
        verdict = skipped(Reason.CONTENT_TYPE, "neither text nor a known kind of document")
        return PageItem(url, visit, verdict, declared_type(content_type))

    content, actions = Content(media_type, len(body), rendered=visit.rendered), None
    if media_type in HTML_TYPES:
        if len(body) > (limit := options.byte_limit(html=True)):
            verdict = permanent(Reason.TOO_LARGE, f"over {limit:,} bytes")
            return PageItem(url, visit, verdict, media_type)
        if would_read_the_same(response, visit, media_type):
            return PageItem(url, visit, validators=_validators(response, directives_in(robots)))
        facts = read_html(
            body,
            url,
            content_type,
            with_actions=options.auth is not None,
            with_feeds=bool(options.fast_crawl),
            refresh=header(response, b"Refresh"),
        )
        robots += facts.robots
        actions = facts.action_links
        _describe(content, facts, visit)
        # What has a date is mostly a file, which has no noise and is spared this work.
        if options.compare is Compare.CONTENT and (
            visit.rendered or not headers(response, b"Last-Modified")
        ):
            content.fingerprint = fingerprint_for(visit, facts.utf8)
        if facts.refreshes_to:
            follow = facts.refresh_s > 0 and not directives_in(robots).nofollow
            verdict = visit.redirected(facts.refreshes_to)
            return _not_stored(visit, verdict, content, actions, follow=follow)
        if options.cut_traps and (
            trap := visit.run.copies.verdict_on(url, facts.links, facts.text)
        ):
            return _not_stored(visit, trap, content, actions, follow=False)
    elif is_image(media_type):
        content.title = visit.task.alt
    elif is_feed_or_sitemap(body[:4096]) and (feed := read_sitemap(body[:_FEED_BYTES], url)):
        content.links = that_fit(feed.urls + feed.sitemaps)
    if media_type not in HTML_TYPES and "charset" in (content_type or "").lower():
        content.charset = as_utf8(body[:4], content_type)[1]
    if not content.language and (language := header(response, b"Content-Language")):
        content.language = language.partition(",")[0].strip()[:35]

    directives = directives_in(robots)
    if directives.noindex:
        follow = not directives.nofollow
        return _not_stored(visit, skipped(Reason.NOINDEX), content, actions, follow=follow)
    fields = [(name, value) for name, values in dict.items(response.headers) for value in values]
    validators = _validators(response, directives)
    return PageItem(
        url,
        visit,
        body=body,
        headers=fields,
        content=content,
        validators=validators,
        action_links=actions,
    )


def _describe(content: Content, facts: HtmlFacts, visit: Visit) -> None:
    content.charset, content.title, content.links = facts.charset, facts.title, facts.links
    content.description, content.language = facts.description, facts.language
    content.canonical_url, content.safe_to_parse = facts.canonical_url, facts.safe_to_parse
    content.images = images_in(facts.tree, facts.base) if visit.run.options.images else None
    content.template_hash = template_hash_of(visit.url, facts.links, facts.text)
    content.shell = not visit.rendered and needs_javascript(facts.tree)


def fingerprint_for(visit: Visit, utf8: bytes) -> str:
    identity = visit.run.admission.scope.identity
    return fingerprint(utf8, lambda href: identity(without_noise(href)))


def _not_modified(visit: Visit, directives: Directives) -> PageItem:
    known = visit.known
    if known is None or known.content is None or known.validators is None:
        verdict = permanent("http_304", "nothing was stored to compare with")
        return PageItem(visit.url, visit, verdict)
    nofollow = directives.nofollow or known.validators.nofollow
    if directives.noindex:
        return _not_stored(
            visit, skipped(Reason.NOINDEX), known.content, known.action_links, follow=not nofollow
        )
    return PageItem(visit.url, visit, validators=replace(known.validators, nofollow=nofollow))


def _not_stored(
    visit: Visit,
    verdict: Verdict,
    content: Content,
    actions: list[list[str]] | None,
    *,
    follow: bool,
) -> PageItem:
    item = PageItem(visit.url, visit, verdict, content.content_type, content.title)
    (item.passing_links if follow else item.withheld_links).extend(content.links)
    item.action_links = actions if follow else None
    return item


def _validators(response: Response, directives: Directives) -> CacheValidators:
    last_modified = _validator(response, b"Last-Modified")
    if last_modified and last_modified == header(response, b"Date"):
        last_modified = None  # The page may change again within the same second.
    return CacheValidators(_validator(response, b"Etag"), last_modified, directives.nofollow)


def _validator(response: Response, name: bytes) -> str | None:
    """Only what can be sent back as it came."""
    value = header(response, name) or ""
    safe = value.isascii() and value.isprintable() and len(value) <= _LONGEST_VALIDATOR
    return value if value and safe else None
