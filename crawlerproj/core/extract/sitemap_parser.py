"""Reads the URLs in a sitemap, a sitemap index, a text list or a feed.

It is hand-written because XML parsers reject or silently alter the URLs of malformed sitemaps.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import partial
from itertools import chain
from typing import NamedTuple

from crawlerproj.core.extract.streams import TextStream
from crawlerproj.core.extract.xml_tags import LONGEST_VALUE, Tag, clean_value, tags_in, tags_named
from crawlerproj.core.policy.urls import normalize

MOST_SITEMAP_BYTES = 50 * 1024 * 1024
MOST_SITEMAP_URLS = 50_000
# Repeats and unusable entries cost time too.
_MOST_ENTRIES = 4 * MOST_SITEMAP_URLS
_MOST_TAGS = 40 * MOST_SITEMAP_URLS

_ROOTS = ("urlset", "sitemapindex", "rss", "rdf", "feed")
_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII
_ELEMENT = re.compile(r"<!--.*?(?:-->|\Z)|<(?:[\w.-]++:)?([a-z][\w.-]*+)[\s/>]", _FLAGS)
# A server may print a warning with these tags before the root element.
_IN_WARNINGS = re.compile(r"a|b|br|div|font|h\d|hr|i|p|pre|script|span|strong|style|t[dhr]|table")
_RECORDS = ("url", "sitemap", "item", "entry")
_NAMES = (*_ROOTS, *_RECORDS, "loc", "image", "video", "guid", "link", "source")
_DATES = ("lastmod", "pubdate", "updated", "modified", "published", "date")
_TAG, _TAG_OR_DATE = tags_named(*_NAMES), tags_named(*_NAMES, *_DATES)
_ABSOLUTE = re.compile(r"https?://", _FLAGS)
_URL_LINE = re.compile(r"^[ \t]*+(https?://[^\n<]*+)$", re.IGNORECASE | re.MULTILINE)


@dataclass(slots=True)
class Sitemap:
    urls: list[str] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)
    problem: str | None = None
    dates: dict[str, float] = field(default_factory=dict)  # This maps URLs to Unix times.


class _Entry(NamedTuple):
    written: str
    is_sitemap: bool = False
    date: float | None = None


def is_feed_or_sitemap(head: bytes) -> bool:
    """Return whether `read_sitemap` can read the XML that begins with `head`."""
    return _root_of(next(iter(TextStream(head[:8192], 8192)), "")) in _ROOTS


def read_sitemap(body: bytes, url: str, *, with_dates: bool = False) -> Sitemap | None:
    """Return the entries before any limit or damage, or None if the file is not a sitemap."""
    stream = TextStream(body, MOST_SITEMAP_BYTES)
    pieces = iter(stream)
    head = next(pieces, "")
    pieces, root = chain([head], pieces), _root_of(head)
    if root in _ROOTS:
        tags = _report_truncation(
            root, tags_in(pieces, _TAG_OR_DATE if with_dates else _TAG), stream
        )
        is_feed = root in ("rss", "rdf", "feed")
        read = partial(_feed_entries, url=url) if is_feed else partial(_sitemap_entries, root=root)
        sitemap = _collected(_dated(read, tags) if with_dates else read(tags), url)
    elif root is None and not head.lstrip().startswith("<"):
        sitemap = _collected(_text_entries(pieces, stream), url)
        if not sitemap.urls:
            return None
    else:
        return None
    sitemap.problem = sitemap.problem or stream.problem
    return sitemap


def unix_time(written: str) -> float | None:
    """Parse an ISO 8601 or RFC 822 date. The zone defaults to UTC, and the time to midnight."""
    if re.fullmatch(r"\d{4}(-\d\d)?", written):  # A sitemap may give only the year or month.
        written = f"{written}-01-01"[:10]
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(written[:64].upper())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return None


def _root_of(head: str) -> str | None:
    for found in _ELEMENT.finditer(head):
        if found[1] and not _IN_WARNINGS.fullmatch(name := found[1].lower()):
            return "other rdf" if name == "rdf" and "channel" not in head.lower() else name
    return None


def _collected(entries: Iterator[_Entry], base: str) -> Sitemap:
    urls: dict[str, None] = {}
    sitemaps: dict[str, None] = {}
    dates: dict[str, float] = {}
    problem = None
    for count, (written, is_sitemap, date) in enumerate(entries):
        if count == _MOST_ENTRIES:
            problem = f"it has more than {_MOST_ENTRIES:,} entries"
            break
        kept = sitemaps if is_sitemap else urls
        if written and (url := normalize(written, base)) and url not in kept:
            if len(urls) + len(sitemaps) == MOST_SITEMAP_URLS:
                problem = f"it lists more than {MOST_SITEMAP_URLS:,} URLs"
                break
            kept[url] = None
        if written and url and date is not None:
            dates[url] = max(date, dates.get(url, date))
    return Sitemap(list(urls), list(sitemaps), problem, dates)


def _dated(
    read: Callable[[Iterator[Tag]], Iterator[_Entry]], tags: Iterator[Tag]
) -> Iterator[_Entry]:
    """Give each entry the latest date in its record, which may come before or after its URL."""
    dates: list[float] = []

    def collect_dates() -> Iterator[Tag]:
        nonlocal dates
        in_source = False
        for tag in tags:
            yield tag  # Yield first: a tag that begins a record may end the previous entry.
            if tag.name.lstrip("/") in _RECORDS:
                if tag.prefix not in ("image", "video"):
                    dates, in_source = [], False
            elif tag.name in ("source", "/source"):
                in_source = tag.opens()
            elif tag.name in _DATES and not in_source and (date := unix_time(tag.text())):
                dates.append(date)

    # Each entry is held until the next arrives, when its own record has been read to the end.
    last, its_dates = None, dates
    for entry in chain(read(collect_dates()), [None]):
        if last:
            yield last._replace(date=max(its_dates, default=None))
        last, its_dates = entry, dates


def _sitemap_entries(tags: Iterator[Tag], root: str) -> Iterator[_Entry]:
    is_sitemap, in_media = root == "sitemapindex", False
    for tag in tags:
        if tag.name in ("url", "sitemap") and tag.prefix not in ("image", "video"):
            is_sitemap, in_media = tag.name == "sitemap", False
            if _ABSOLUTE.match(text := tag.text()):  # Some sitemaps leave out the <loc>.
                yield _Entry(text, is_sitemap)
        elif tag.name in ("image", "video", "/image", "/video"):
            in_media = tag.opens()
        elif tag.name == "loc" and not in_media and tag.prefix not in ("image", "video"):
            yield _Entry(tag.text(), is_sitemap)


def _feed_entries(tags: Iterator[Tag], url: str) -> Iterator[_Entry]:
    """Yield one URL for each item: its first link, or else its guid."""
    feed_base = base = url
    wanted, in_source, guid = False, False, ""
    for tag in tags:
        if tag.name == "feed":
            feed_base = _base_at(tag, url)
        elif tag.name in ("item", "entry", "/item", "/entry"):
            if wanted:
                yield _Entry(guid)
            wanted, in_source, guid = tag.name[0] != "/", False, ""
            base = _base_at(tag, feed_base)
        elif tag.name in ("source", "/source"):
            in_source = tag.opens()
        elif wanted and tag.name == "guid" and _ABSOLUTE.match(text := tag.text()):
            guid = text
        elif wanted and tag.name == "link" and not in_source:
            attributes = tag.attributes()
            link = attributes.get("href") or tag.text()
            if link and attributes.get("rel", "alternate").lower() == "alternate":
                wanted = False
                yield _Entry(normalize(link, _base_at(tag, base)) or "")


def _base_at(tag: Tag, outer: str) -> str:
    base = tag.attributes().get("xml:base") if tag.found["attributes"] else None
    return (base and normalize(base, outer)) or outer


def _text_entries(pieces: Iterator[str], stream: TextStream) -> Iterator[_Entry]:
    last = ""
    for piece in pieces:
        lines, _, last = (last[:LONGEST_VALUE] + piece.replace("\r", "\n")).rpartition("\n")
        yield from (_Entry(clean_value(found[1])) for found in _URL_LINE.finditer(lines))
    if not stream.problem and (whole := _URL_LINE.match(last)):  # A cut URL would be wrong.
        yield _Entry(clean_value(whole[1]))


def _report_truncation(root: str, tags: Iterator[Tag], stream: TextStream) -> Iterator[Tag]:
    """Yield the tags, even those of a second document, and report a root that is not closed."""
    is_open, end = True, "/" + root
    for count, tag in enumerate(tags):
        if count == _MOST_TAGS:
            stream.problem = f"it has more than {_MOST_TAGS:,} tags"
            return
        if tag.name in (root, end):
            is_open = tag.opens()
        yield tag
    if is_open:
        stream.problem = stream.problem or "it is cut short"
