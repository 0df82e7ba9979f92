"""What is recorded of a task, and what a crawler keeps of a URL."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple

from crawlerproj.core.model.entity import JSON, Entity
from crawlerproj.core.model.execution import iso
from crawlerproj.core.model.outcome import USABLE, Outcome
from crawlerproj.core.model.task import Task


@dataclass(slots=True)
class TaskRow:
    url: str
    outcome: Outcome
    reason: str | None
    error: str | None
    detail: str | None
    status: int | None
    depth: int
    attempts: int
    found_on: str | None
    redirects_to: str | None
    title: str | None
    content_type: str | None
    hash: str | None
    at: datetime
    warning: str | None = None
    earlier_attempts: Sequence[tuple[datetime, str]] = ()

    def as_dict(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__slots__}

    def as_json(self) -> dict[str, object]:
        fields = self.as_dict() | {"at": iso(self.at)}
        del fields["earlier_attempts"]  # `why` tells those.
        return fields


class Hop(NamedTuple):
    """What a redirected row says."""

    to: str
    depth: int
    found_on: str | None
    cookie_set: bool


@dataclass(frozen=True, slots=True)
class SitemapNote:
    """What came of reading a sitemap."""

    url: str
    pages: int = 0
    sitemaps: int = 0
    problem: str | None = None


@dataclass(frozen=True, slots=True)
class BodyLocation:
    """One gzip member of a WARC pack."""

    pack: str
    offset: int
    length: int


@dataclass(slots=True)
class Content:
    """Facts about a stored body."""

    content_type: str
    size: int
    hash: str = ""
    charset: str | None = None
    title: str | None = None
    description: str | None = None
    language: str | None = None
    canonical_url: str | None = None
    links: list[str] = field(default_factory=list)
    images: list[list[str]] | None = None  # URL and alt text; None if they were not looked for.
    fingerprint: str | None = None  # Of an HTML page without its noise.
    template_hash: str | None = None  # See policy/chains.py.
    safe_to_parse: bool | None = None  # Whether HTML can be parsed without being flattened.
    shell: bool = False
    rendered: bool = False
    stored_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Version:
    """A stored body, and what it takes to read it."""

    body: BodyLocation
    content_type: str
    charset: str | None
    stored_at: datetime


@dataclass(slots=True)
class CacheValidators:
    """What the headers of the latest full answer said about the stored body."""

    etag: str | None = None
    last_modified: str | None = None
    nofollow: bool = False


@dataclass(slots=True)
class Page:
    """A crawler's state of a URL: its latest task, and the latest usable body if there is one."""

    serial: int  # Of the execution that recorded `row`.
    row: TaskRow
    second_visit: bool = False
    redirect: Task | None = None
    passing_links: list[str] = field(default_factory=list)  # Of a page read but not stored.
    content: Content | None = None
    validators: CacheValidators | None = None
    body: BodyLocation | None = None
    withheld_links: list[str] = field(default_factory=list)  # Like passing ones, but not followed.
    trap_state: str = ""  # The task's.
    content_differs: bool = False  # The body is unchanged, but what we read from it is not.
    earlier: Version | None = None  # What the latest change replaced.
    history: dict[str, Any] | None = None  # Of its visits, under a fast crawl.
    fresh_links: list[str] = field(
        default_factory=list
    )  # That its last version lacked. Not stored.
    alt: str | None = None  # The task's, if it is an image.
    # Each URL that the page marks up as a button, with the sign. None if none was looked for.
    action_links: list[list[str]] | None = None

    @property
    def version(self) -> int:
        return version_of(self.serial, second_visit=self.second_visit)

    def stored_version(self) -> Version | None:
        if not (self.body and (content := self.content) and content.stored_at):
            return None
        return Version(self.body, content.content_type, content.charset, content.stored_at)

    def images_shown(self) -> list[list[str]]:
        return (self.content and self.row.outcome in USABLE and self.content.images) or []

    def links_to_follow(self) -> list[str]:
        if self.row.outcome not in USABLE:
            return self.passing_links
        if self.content is None or (self.validators and self.validators.nofollow):
            return []
        return self.content.links

    def actions_offered(self) -> list[str]:
        """Return the action links that would be followed if they were plain links."""
        nofollow = self.row.outcome in USABLE and self.validators and self.validators.nofollow
        return [] if nofollow else [url for url, _ in self.action_links or ()]

    def reached(self, depth: int, found_on: str | None) -> "Page":
        """The same result, by this way if it is shorter than the recorded one."""
        if depth >= self.row.depth:
            return self
        redirect = self.redirect and replace(self.redirect, depth=depth)
        row = replace(self.row, depth=depth, found_on=found_on)
        return replace(self, row=row, redirect=redirect)


def hash_of(body: bytes) -> str:
    return "sha256:" + sha256(body).hexdigest()


def version_of(serial: int, *, second_visit: bool) -> int:
    """Orders the writes to one page: a write only ever replaces a lower version."""
    return 2 * serial + second_visit


@dataclass(slots=True)
class Extraction:
    title: str | None = None
    description: str | None = None
    text: str = ""
    facts: dict[str, JSON] = field(default_factory=dict)  # Of a document or an image.
    problems: list[tuple[str, str]] = field(default_factory=list)  # Each a reason and a detail.
    entities: list[Entity] = field(default_factory=list)
