"""A crawler's results as an assistant gets them: bounded, and without what a site refuses it."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any
from urllib.parse import unquote

from crawlerproj.control.operations import searching
from crawlerproj.control.operations.lookups import body_at, stored_page
from crawlerproj.core.extract.chunks import Chunk, chunks_of
from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import BadInput, CrawlerprojError, NotFound
from crawlerproj.core.model.execution import iso
from crawlerproj.core.model.occurrence import Occurrence
from crawlerproj.core.model.page import Extraction, Page
from crawlerproj.core.model.search import PAGE, Hit, SearchRequest
from crawlerproj.core.policy.content_signals import Permission, Use
from crawlerproj.core.policy.entity_merge import merged
from crawlerproj.processing.page_markdown import page_as_markdown, titled
from crawlerproj.stores.backends import Backends

Json = dict[str, Any]
PART_CHARACTERS = 20_000
_LIST_CHARACTERS = 40_000
_HIT_CHARACTERS = 2500
_FIELD_CHARACTERS = 4000
_MOST_FIELDS = 50
_MOST_CRAWLERS = 100
_MOST_EXAMINED = 5000  # One call looks at so many entries at most, if a site refuses most of them.
_WORD = re.compile(r"\w+")


def crawlers(backends: Backends, brand: str, after: str) -> Json:
    records = backends.records
    found = records.crawlers.of_brand(brand, after=after, most=_MOST_CRAWLERS + 1)
    listed = []
    for crawler in found[:_MOST_CRAWLERS]:
        latest = records.executions.latest(crawler)
        listed.append(
            {
                "name": crawler.name,
                "url": crawler.first_url or None,
                "state": latest and latest.state,
                "crawled_at": iso(latest.ended_at) if latest and latest.ended_at else None,
            }
        )
    return {"crawlers": listed, "next": listed[-1]["name"] if found[_MOST_CRAWLERS:] else None}


def search(backends: Backends, crawler: Crawler, request: SearchRequest, patience_s: float) -> Json:
    permission = _permission(backends, crawler)
    if permission.refusing_origins:
        request = replace(request, allows=permission.allows)
    hits = searching.search(backends, crawler, request, patience_s=patience_s)
    texts = backends.records.texts.find(crawler.id, [hit.url for hit in hits])
    found = [
        {
            "title": hit.title,
            "link": hit.link,
            "headings": list(hit.headings),
            "type": hit.type,
            "text": _text_of(hit, texts.get(hit.url))[:_HIT_CHARACTERS],
        }
        for hit in hits
    ]
    return {"hits": found} | _note_on(permission)


def _text_of(hit: Hit, extraction: Extraction | None) -> str:
    """Return the chunk that the snippet comes from, and what follows it in its section."""
    if hit.answer or hit.type != PAGE or extraction is None:
        return hit.answer or hit.snippet
    chunks = chunks_of(hit.url, extraction.text, extraction.headings)
    section = [c for c in chunks if (c.anchor, c.headings) == (hit.anchor, tuple(hit.headings))]
    if not (chunks := section or chunks):
        return hit.snippet
    words = set(_WORD.findall(hit.snippet))

    def shared(chunk: Chunk) -> int:
        return len(words.intersection(_WORD.findall(chunk.text)))

    best = chunks.index(max(chunks, key=shared))
    return "\n\n".join(chunk.text for chunk in chunks[best : best + 2])


def read(backends: Backends, crawler: Crawler, link: str, offset: int | None) -> str:
    """Return a part of a stored page. Without `offset`, it is the part with the link's anchor."""
    page = _page_at(backends, crawler, link)
    assert page.content and page.body
    url, content, records = page.row.url, page.content, backends.records
    if not _permission(backends, crawler).allows(url):
        raise CrawlerprojError(f"{url} is not given to assistants: {Use.AI_INPUT.refusal}")
    if content.notice:
        raise NotFound(f"the site sent a notice in place of {url} ({content.notice})")
    extraction = records.texts.find(crawler.id, [url]).get(url)
    if extraction and content.content_type not in HTML_TYPES:
        text = titled(extraction.title, extraction.text).markdown
    else:
        body, options = body_at(backends, page.body), crawler.options
        template = records.site_blocks.templates(crawler.id, [url])[url]
        text = page_as_markdown(url, content, body, options, backends.settings, template).markdown
    if offset is None:
        is_long = len(text) > PART_CHARACTERS
        offset = _start_of(link.partition("#")[2], text, extraction) if is_long else 0
    if offset and offset >= len(text):
        raise BadInput(f"offset must be below {len(text)}, the length of this page")
    stored_at = content.stored_at and iso(content.stored_at)
    return f"Source: {url} (stored {stored_at})\n\n{_part_of(text, offset)}"


def _page_at(backends: Backends, crawler: Crawler, link: str) -> Page:
    try:
        return stored_page(backends, crawler, link)
    except NotFound:
        if "#" not in link:
            raise
    # An anchor can look like a hash route.
    return stored_page(backends, crawler, link.partition("#")[0])


def _start_of(anchor: str, markdown: str, extraction: Extraction | None) -> int:
    """Find an anchor's heading in the Markdown by its words, since Markdown has no anchors."""
    if not (anchor and extraction):
        return 0
    titles = [_letters(extraction.text[each.start : each.end]) for each in extraction.headings]
    for position, heading in enumerate(extraction.headings):
        if unquote(heading.anchor) == unquote(anchor):
            lines = re.finditer(r"^#{1,6} (.*)", markdown, re.MULTILINE)
            same = [line.start() for line in lines if _letters(line[1]) == titles[position]]
            earlier = titles[:position].count(titles[position])
            return same[min(earlier, len(same) - 1)] if same else 0
    return 0


def _letters(heading: str) -> str:
    return "".join(filter(str.isalnum, re.sub(r"\]\([^()]*\)", "", heading)))


def _part_of(text: str, start: int) -> str:
    end = start + PART_CHARACTERS
    if end < len(text):
        end = text.rfind("\n", start + PART_CHARACTERS // 2, end) + 1 or end
    elif not start:
        return text
    end = min(end, len(text))
    more = f" Call read with offset={end} for the next part." if end < len(text) else ""
    return f"{text[start:end]}\n\n[Characters {start} to {end} of {len(text)}.{more}]"


def entities(
    backends: Backends, crawler: Crawler, type: str | None, after: str, limit: int
) -> Json:
    permission = _permission(backends, crawler)

    def as_json(occurrences: Sequence[Occurrence]) -> Json | None:
        if not (allowed := [each for each in occurrences if permission.allows(each.entity.url)]):
            return None
        entity = merged(allowed)
        fields = {k: _bounded(v) for k, v in islice(entity.fields.items(), _MOST_FIELDS)}
        return {"id": entity.id, "type": entity.type, "url": entity.url, "fields": fields}

    found = backends.records.entities.of_crawler(crawler.id, type=type, after=after)
    listed, last = _first(((each[0].entity.id, as_json(each)) for each in found), limit)
    return {"entities": listed, "next": last} | _note_on(permission)


def changes(backends: Backends, crawler: Crawler, after: int, limit: int) -> Json:
    permission = _permission(backends, crawler)
    entries = (
        (change.id, change.as_json() if permission.allows(change.url or "") else None)
        for change in backends.records.changes.after(crawler.id, after)
    )
    listed, last = _first(entries, limit)
    return {"changes": listed, "next": last} | _note_on(permission)


def _first(entries: Iterable[tuple[object, Json | None]], limit: int) -> tuple[list[Json], object]:
    """Return the first entries that are not None, and the last key seen if there are more."""
    listed: list[Json] = []
    size, last = 0, None
    for examined, (key, entry) in enumerate(entries):
        if len(listed) == limit or size > _LIST_CHARACTERS or examined == _MOST_EXAMINED:
            return listed, last
        last = key
        if entry:
            listed.append(entry)
            size += len(json.dumps(entry, ensure_ascii=False))
    return listed, None


def _bounded(value: object) -> object:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return value if len(text) <= _FIELD_CHARACTERS else text[:_FIELD_CHARACTERS] + "…"


def _permission(backends: Backends, crawler: Crawler) -> Permission:
    return backends.records.signals.permission(crawler.id, Use.AI_INPUT)


def _note_on(permission: Permission) -> Json:
    return {"note": permission.note} if permission.note else {}
