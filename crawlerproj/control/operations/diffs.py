"""Compares the last two stored versions of a page."""

import contextlib
import difflib
from dataclasses import dataclass
from datetime import datetime

from crawlerproj.control.operations.conflicts import Conflict
from crawlerproj.control.operations.lookups import body_at, stored_page
from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.extract.visible_text import text_lines
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import iso
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import Content, Version
from crawlerproj.processing.page_reader import PageReader
from crawlerproj.stores.backends import Backends

_MOST_LINES = 50_000  # Comparing takes quadratic time at worst.


@dataclass(frozen=True, slots=True)
class Difference:
    url: str
    before_at: datetime | None  # None if the page has only ever had one version.
    after_at: datetime
    outcome: Outcome  # The outcome of the latest fetch.
    lines: list[str]  # The hunks of a unified diff.

    def as_json(self) -> dict[str, object]:
        return {
            "url": self.url,
            "before_at": self.before_at and iso(self.before_at),
            "after_at": iso(self.after_at),
            "removed": [line[1:] for line in self.lines if line[0] == "-"],
            "added": [line[1:] for line in self.lines if line[0] == "+"],
        }


def difference(backends: Backends, crawler: Crawler, typed_url: str, *, source: bool) -> Difference:
    page = stored_page(backends, crawler, typed_url)
    earlier, latest = page.earlier, page.stored_version()
    assert latest is not None
    if earlier is None:
        return Difference(page.row.url, None, latest.stored_at, page.row.outcome, [])
    before, after = (
        _lines(backends, page.row.url, version, source=source) for version in (earlier, latest)
    )
    hunks = list(difflib.unified_diff(before, after, n=2, lineterm=""))[2:]
    return Difference(page.row.url, earlier.stored_at, latest.stored_at, page.row.outcome, hunks)


def _lines(backends: Backends, url: str, version: Version, *, source: bool) -> list[str]:
    kind = version.content_type
    body, declared = (
        body_at(backends, version.body),
        version.charset and f"charset={version.charset}",
    )
    is_text = kind.startswith("text/") or kind.endswith(("xml", "json"))
    utf8 = as_utf8(body, declared)[0] if is_text else b""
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
