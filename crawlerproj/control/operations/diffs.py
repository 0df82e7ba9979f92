"""Compares the last two stored versions of a page."""

import contextlib
import difflib
from dataclasses import dataclass, field
from datetime import datetime

from crawlerproj.control.operations.conflicts import Conflict
from crawlerproj.control.operations.lookups import body_at, stored_page
from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.html import read_html
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.extract.page_details import DetailChange, detail_changes
from crawlerproj.core.extract.visible_text import text_lines
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import NotFound
from crawlerproj.core.model.execution import iso
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import Content, Version
from crawlerproj.core.policy.scope import Scope
from crawlerproj.processing.page_reader import PageReader
from crawlerproj.stores.backends import Backends

_MOST_LINES = 50_000  # Comparing takes quadratic time at worst.
_MOST_DETAILS = 200
_MOST_VALUES = 20
_LONGEST_VALUE = 1000


@dataclass(frozen=True, slots=True)
class Difference:
    url: str
    before_at: datetime | None  # None if the page has only ever had one version.
    after_at: datetime
    outcome: Outcome  # The outcome of the latest fetch.
    lines: list[str]  # The hunks of a unified diff.
    details: list[DetailChange] = field(default_factory=list)  # What changed beside the text.

    def as_json(self) -> dict[str, object]:
        return {
            "url": self.url,
            "before_at": self.before_at and iso(self.before_at),
            "after_at": iso(self.after_at),
            "removed": [line[1:] for line in self.lines if line[0] == "-"],
            "added": [line[1:] for line in self.lines if line[0] == "+"],
            "details": [change._asdict() for change in self.details[:_MOST_DETAILS]],
            "detail_count": len(self.details),
        }


def difference(backends: Backends, crawler: Crawler, typed_url: str, *, source: bool) -> Difference:
    page = stored_page(backends, crawler, typed_url)
    earlier, latest = page.earlier, page.stored_version()
    assert latest is not None
    if earlier is None:
        if backends.records.old_versions.earlier_has_expired(crawler.id, page.row.url):
            raise NotFound(
                f"the page changed on {latest.stored_at:%Y-%m-%d}, and the version before that "
                "has expired (KEEP_VERSIONS_DAYS)"
            )
        return Difference(page.row.url, None, latest.stored_at, page.row.outcome, [])
    url, versions = page.row.url, (earlier, latest)
    bodies = [(version, body_at(backends, version.body)) for version in versions]
    before, after = (_lines(backends, url, *each, source=source) for each in bodies)
    hunks = list(difflib.unified_diff(before, after, n=2, lineterm=""))[2:]
    details = []
    if not source and all(version.content_type in HTML_TYPES for version in versions):
        old, new = (read_html(body, url, _declared(version)) for version, body in bodies)
        changes = detail_changes(old, new, Scope(crawler.options, ()).link_identity)
        details = list(map(_shortened, changes))
    return Difference(url, earlier.stored_at, latest.stored_at, page.row.outcome, hunks, details)


def _shortened(change: DetailChange) -> DetailChange:
    def cut(text: str) -> str:
        return text[:_LONGEST_VALUE] + "…" * (len(text) > _LONGEST_VALUE)

    def first(values: list[str]) -> list[str]:
        more = len(values) - _MOST_VALUES
        return [*map(cut, values[:_MOST_VALUES]), *[f"and {more:,} more"] * (more > 0)]

    return DetailChange(change.kind, cut(change.name), first(change.before), first(change.after))


def _declared(version: Version) -> str | None:
    return version.charset and f"charset={version.charset}"


def _lines(
    backends: Backends, url: str, version: Version, body: bytes, *, source: bool
) -> list[str]:
    kind = version.content_type
    is_text = kind.startswith("text/") or kind.endswith(("xml", "json"))
    utf8 = as_utf8(body, _declared(version))[0] if is_text else b""
    if not is_text:
        with contextlib.closing(PageReader(backends.settings)) as reader:
            lines = reader.read(url, Content(kind, len(body)), body).text.splitlines()
    elif kind in HTML_TYPES and not source:
        lines = text_lines(parse(utf8))
    else:
        text = utf8.decode(errors="replace")
        lines = (text.replace("><", ">\n<") if kind.endswith("ml") else text).splitlines()
    if len(lines) > _MOST_LINES:
        raise Conflict(f"a page of over {_MOST_LINES:,} lines is too long to compare")
    return lines
