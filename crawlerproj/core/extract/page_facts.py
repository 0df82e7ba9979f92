"""Reads all that a crawl needs of an HTML page into plain values, which outlive its tree."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256

from crawlerproj.core.extract.html import HtmlFacts, read_html
from crawlerproj.core.extract.images import images_in
from crawlerproj.core.extract.needs_javascript import needs_javascript
from crawlerproj.core.extract.noise import fingerprint, without_cache_busters
from crawlerproj.core.extract.signatures import signature_of
from crawlerproj.core.extract.visible_text import take_bare_text
from crawlerproj.core.extract.walls import wall_in
from crawlerproj.core.model.outcome import Reason
from crawlerproj.core.model.page import Content, Sample, hash_of
from crawlerproj.core.policy.calendar_traps import template_hash_of
from crawlerproj.core.policy.duplicate_traps import DuplicateTraps
from crawlerproj.core.policy.novelty import has_variants
from crawlerproj.core.policy.wall_rules import Wall, is_bare

_LARGEST_NOTICE = 200_000
_MEDIA_AND_DATA = (
    "[src], img, source, object, [style*='url('], meta[property^='og:'], "
    "input:not([type=hidden i]), script[type*=json], template[shadowrootmode]"
)
_DESCRIBING = ("src", "data-src", "srcset", "data", "alt", "style", "content", "value")


@dataclass(slots=True)
class PageContext:
    """What, apart from its bytes, decides how a page is read."""

    url: str
    media_type: str
    content_type: str | None
    refresh: str | None
    header_links: list[str]
    asked_for: str  # Redirects have led from this URL to `url`.
    redirected: bool
    stored_size: int
    stored_hash: str | None
    rendered: bool
    with_actions: bool
    with_feeds: bool
    with_images: bool
    with_pieces: bool
    # Only a page that may have noise needs this, and then gets an outline hash.
    same_link: Callable[[str], str] | None


@dataclass(slots=True)
class PageFacts:
    content: Content
    robots: list[str]
    action_links: list[list[str]] | None
    refreshes_to: str | None
    refresh_s: int
    wall: Wall | None
    is_challenge: bool  # It looks like a shell, but is a firewall's check.
    text: str | None  # Only a page that may be a copy in a trap has it.
    pieces: list[str]  # Only a page that has or is a variant has them.


def read_page(body: bytes, context: PageContext) -> PageFacts:
    url = context.url
    html = read_html(
        body,
        url,
        context.content_type,
        with_actions=context.with_actions,
        with_feeds=context.with_feeds,
        refresh=context.refresh,
        header_links=context.header_links,
        with_routes=context.rendered,
    )
    content = _content_of(html, body, context)
    may_need_a_browser = content.shell or ("#" in url and not context.rendered)
    check = wall_in(html.tree, html.utf8, None, 0, url) if may_need_a_browser else None
    facts = PageFacts(
        content,
        html.robots,
        html.action_links,
        html.refreshes_to,
        html.refresh_s,
        _wall_in(html, len(body), context),
        is_challenge=check is not None and check.kind is Reason.BOT_CHALLENGE,
        text=html.text() if DuplicateTraps.reads_text(url, html.links) else None,
        pieces=[],
    )
    if context.same_link:
        content.outline_hash = _take_outline_hash(html, context.same_link)
    if context.with_pieces and has_variants(url, content):
        text = take_bare_text(html.tree, with_controls=False)
        facts.pieces = list(filter(None, text.split("\n")))
    return facts


def sample_of(
    body: bytes, url: str, content_type: str | None, same_link: Callable[[str], str]
) -> Sample:
    html = read_html(body, url, content_type)
    outline_hash = _take_outline_hash(html, same_link)
    return Sample(signature_of(html.utf8, url), outline_hash, hash_of(body), html.title, len(body))


def _take_outline_hash(html: HtmlFacts, same_link: Callable[[str], str]) -> str:
    """Return a digest that is equal for pages with the same text, links, media and data.

    A page that shares it with a probe's answer is hidden, so it has to cover all that makes a page
    one of its own. This takes the tree apart.
    """
    links = (href.partition("#")[0] for href in html.hrefs)
    parts = [same_link(link) if "?" in link or ";" in link else link for link in links]
    for node in html.tree.css(_MEDIA_AND_DATA):
        attributes = node.attributes
        parts += [without_cache_busters(v) for name in _DESCRIBING if (v := attributes.get(name))]
        if node.tag == "template":
            parts.append(node.html or "")
        elif node.tag == "script":
            parts.append(node.text())
    parts += [html.description or "", take_bare_text(html.tree, with_controls=True)]
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:32]


def _content_of(html: HtmlFacts, body: bytes, context: PageContext) -> Content:
    # A fingerprint costs several parses, and is of use only beside that of another version.
    is_needed = context.same_link and context.stored_hash and context.stored_hash != hash_of(body)
    same_link = context.same_link if is_needed else None
    return Content(
        context.media_type,
        len(body),
        charset=html.charset,
        title=html.title,
        description=html.description,
        language=html.language,
        canonical_url=html.canonical_url,
        links=html.links,
        images=images_in(html.tree, html.base) if context.with_images else None,
        fingerprint=fingerprint(html.utf8, same_link) if same_link else None,
        template_hash=template_hash_of(context.url, html.links, html.text),
        safe_to_parse=html.safe_to_parse,
        shell=not context.rendered and needs_javascript(html.tree),
        rendered=context.rendered,
    )


def _wall_in(html: HtmlFacts, size: int, context: PageContext) -> Wall | None:
    shrunk = 10 * size < 9 * context.stored_size
    unusual = shrunk or context.redirected or is_bare(context.url, html.links)
    thorough = unusual and size <= _LARGEST_NOTICE
    return wall_in(
        html.tree, html.utf8, html.title, len(html.links), context.asked_for, thorough=thorough
    )
