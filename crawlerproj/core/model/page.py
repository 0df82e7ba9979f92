"""The records of a task, and of what a crawler keeps of a URL."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from hashlib import sha256
from typing import Any, NamedTuple

from crawlerproj.core.model.entity import JSON, Entity
from crawlerproj.core.model.execution import iso
from crawlerproj.core.model.outcome import USABLE, Outcome
from crawlerproj.core.model.search import Heading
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

    @property
    def name(self) -> str:
        """Return what identifies the row in its execution, and orders the rows."""
        return self.url

    def as_dict(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__match_args__}

    def as_json(self) -> dict[str, object]:
        fields = self.as_dict() | {"at": iso(self.at)}
        del fields["earlier_attempts"]  # Only `why` shows them.
        return fields


@dataclass(slots=True)
class RequestRow(TaskRow):
    """The row of a request that a user's spider made."""

    method: str = "GET"
    key: str = ""

    @property
    def name(self) -> str:
        return request_row_name(self.url, self.key)


def request_row_name(url: str, key: str) -> str:
    return f"{url} {key}"


class Hop(NamedTuple):
    """The target of a redirect, with the facts from its row that a second visit needs."""

    to: str
    depth: int
    found_on: str | None
    cookie_set: bool


class Suspicion(NamedTuple):
    """Why a page may be a notice: the kind that its words suggest, and a digest of them."""

    kind: str | None
    signature: str
    is_bare: bool = False  # The stored page had links to its site, and this one has none.
    visits: int = 1  # The page has been this same text at so many visits in a row.


class Sample(NamedTuple):
    """The digests of the page that a site sent for a URL that does not exist."""

    signature: str
    outline_hash: str
    hash: str
    title: str | None
    size: int


@dataclass(frozen=True, slots=True)
class SitemapNote:
    """The result of reading one sitemap, or of a probe."""

    url: str
    pages: int = 0
    sitemaps: int = 0
    problem: str | None = None
    sample: Sample | None = None


@dataclass(frozen=True, slots=True)
class BodyLocation:
    """One gzip member of a WARC pack."""

    pack: str
    offset: int
    length: int


class Worth(StrEnum):
    """What a page adds to those that were read before it."""

    PAGE = "page"
    SELECTION = "selection"  # It has no text of its own, but another choice of links.
    NOTHING = "nothing"
    UNKNOWN = "unknown"


SPARE = frozenset({Worth.SELECTION, Worth.NOTHING})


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
    # Each image has its URL and alt text. None means that we did not look for images.
    images: list[list[str]] | None = None
    # This is a digest of an HTML page without its noise. A page's first version has none.
    fingerprint: str | None = None
    outline_hash: str | None = None  # This is a digest of its text, links, media and data.
    template_hash: str | None = None  # This is a digest of all but numbers and dates.
    safe_to_parse: bool | None = None  # HTML that is not safe is flattened before parsing.
    shell: bool = False  # The page seems empty until its scripts have run.
    rendered: bool = False
    stored_at: datetime | None = None
    # At this many visits in a row, nothing differed but a small list of links.
    card_rotations: int = 0
    # The page turned out to be a notice after it was stored, so it is left out of results.
    notice: str | None = None
    worth: str | None = None  # Only a page with a query has this.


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

    serial: int  # This is the serial of the execution that recorded `row`.
    row: TaskRow
    second_visit: bool = False
    redirect: Task | None = None
    # A page that is read but not stored has its links here, or in `withheld_links` if they are not
    # followed.
    passing_links: list[str] = field(default_factory=list)
    content: Content | None = None
    validators: CacheValidators | None = None
    body: BodyLocation | None = None
    withheld_links: list[str] = field(default_factory=list)
    trap_state: str = ""  # This and `alt` are copied from the task.
    content_differs: bool = False  # The body is unchanged, but what we read from it is not.
    earlier: Version | None = None  # The latest change replaced this version.
    history: dict[str, Any] | None = None  # A fast crawl plans the next visit from it.
    # The last version lacked these links. They are not stored.
    fresh_links: list[str] = field(default_factory=list)
    alt: str | None = None
    # The page marks these URLs up as buttons, each with a sign. None means that we did not look.
    action_links: list[list[str]] | None = None
    suspicion: Suspicion | None = None  # A page that was held back as `unverified` has one.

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

    def outgoing_urls(self) -> list[str]:
        """Return every URL that the page links or redirects to, followed or not."""
        links = self.content.links if self.content and self.row.outcome in USABLE else []
        redirect = [self.row.redirects_to] if self.row.redirects_to else []
        return [
            *redirect,
            *links,
            *(url for url, _ in self.images_shown()),
            *self.passing_links,
            *self.withheld_links,
            *(url for url, _ in self.action_links or ()),
        ]

    def actions_offered(self) -> list[str]:
        """Return the action links that would be followed if they were plain links."""
        nofollow = self.row.outcome in USABLE and self.validators and self.validators.nofollow
        return [] if nofollow else [url for url, _ in self.action_links or ()]

    def reached(self, depth: int, found_on: str | None) -> "Page":
        """Return the page with this depth and source, if they are a shorter way to it."""
        if depth >= self.row.depth:
            return self
        redirect = self.redirect and replace(self.redirect, depth=depth)
        row = replace(self.row, depth=depth, found_on=found_on)
        return replace(self, row=row, redirect=redirect)


def hash_of(body: bytes) -> str:
    return "sha256:" + sha256(body).hexdigest()


def version_of(serial: int, *, second_visit: bool) -> int:
    """Return the number that orders the writes to a page. A write replaces only a lower one."""
    return 2 * serial + second_visit


@dataclass(slots=True)
class Extraction:
    """The text, facts and entities that the processor makes of a stored body."""

    title: str | None = None
    description: str | None = None
    text: str = ""
    facts: dict[str, JSON] = field(default_factory=dict)  # Documents and images have these.
    problems: list[tuple[str, str]] = field(default_factory=list)  # Each is (reason, detail).
    entities: list[Entity] = field(default_factory=list)
    # These fields of these entities have a default, because their selector found nothing.
    defaulted: dict[str, set[str]] = field(default_factory=dict)
    filtered_out: set[str] = field(default_factory=set)  # A connector's filter drops these ids.
    headings: list[Heading] = field(default_factory=list)
    language: str | None = None  # This is what the page declares.
    # Digests of the blocks of an HTML page, from which its site's template is learned.
    block_keys: list[int] = field(default_factory=list)
    is_list: bool = False  # The page mostly leads to other pages, so it ranks below them.
    duplicate_of: str | None = None  # This URL stands for the page in results.
    notice: str | None = None  # The page turned out to be this kind of notice.

    @property
    def is_hidden(self) -> bool:
        return bool(self.duplicate_of or self.notice)
