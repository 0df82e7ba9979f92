"""The shapes of the responses, for the OpenAPI document. Later releases may add fields.

They repeat some of the records' fields on purpose: a record may change, but the API may not.
"""

from datetime import date, datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from crawlerproj.core.model.caps import Caps
from crawlerproj.core.model.execution import Progress, State
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.stores.records.tokens import TokenKind
from crawlerproj.web.request_models import CrawlerKeys

Item = TypeVar("Item")


class Listing(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None


class Cause(BaseModel):
    message: str
    field: str | None


class Failure(BaseModel):
    error: Cause


class Health(BaseModel):
    status: Literal["ok"]


class Me(BaseModel):
    brand: str
    kind: TokenKind
    caps: Caps
    brands: list[str] = Field([], description="All brands, for an operator.")


class Summary(BaseModel):
    execution: str
    brand: str
    crawler: str
    number: int
    kind: Literal["full", "fast"]
    state: State
    stop_reason: str | None
    page_cap: int | None
    counts: dict[str, int]
    reasons: list[dict[str, str | int]]
    traps: list[dict[str, str | int]]
    warnings: dict[str, int]
    stored_bytes: int
    spider: str | None
    items: int
    fast_passes_stopped: bool
    scheduled: bool
    scrapyd_job: str | None
    created_at: datetime
    ended_at: datetime | None


class Bucket(BaseModel):
    at: datetime
    count: int


class LiveSummary(Summary):
    progress: Progress | None
    timeline: list[Bucket]


class SavedCrawler(CrawlerKeys, frozen=True):
    """A crawler's TOML keys without its secrets, and how it stands."""

    urls: list[str] = Field(description="Empty if a spider makes all the requests.")
    spider: str | None
    url_count: int
    api_made: bool
    revision: str = Field(description="Its `ETag`, without the quotes.")
    incidents: list[str] = Field(description="The titles of its open incidents.")
    next_run: datetime | None
    schedule_waits: bool
    latest: Summary | None


class CrawlerStatus(BaseModel):
    next_run: datetime | None
    schedule_waits: bool = Field(description="A run is due, and waits for `latest` to end.")
    latest: Summary | None


class PageCounts(BaseModel):
    stored: int
    duplicates: int
    notices: int


class ScopeVerdict(BaseModel):
    url: str
    in_scope: bool
    roots: list[str] = Field(description="The sites or sections that the start URLs give.")
    reason: str | None
    detail: str


class Row(BaseModel):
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
    warning: str | None
    method: str | None = None  # Only the row of a spider's request has these two.
    key: str | None = None


class SpiderItem(BaseModel):
    url: str | None
    item: dict[str, Any]


class Why(BaseModel):
    url: str
    outcome: Outcome | None
    reason: str | None
    detail: str
    depth: int | None
    found_on: str | None
    linked_from: list[str]
    link_count: int
    redirected_from: list[str]
    checked_at: datetime | None
    duplicate_of: str | None
    attempts: list[dict[str, str]]
    requests: list[Row]
    stored: bool
    stored_as: str | None


class Broken(BaseModel):
    url: str
    method: str
    reason: str | None
    error: str | None
    status: int | None
    linked_from: list[str]


class Problem(BaseModel):
    url: str
    reason: str
    detail: str


class PageText(BaseModel):
    url: str
    title: str | None
    text: str
    problems: list[dict[str, str]]


class DetailChange(BaseModel):
    kind: str
    name: str
    before: list[str]
    after: list[str]


class Diff(BaseModel):
    url: str
    before_at: datetime | None
    after_at: datetime
    removed: list[str]
    added: list[str]
    lines: list[str]
    details: list[DetailChange]
    detail_count: int


class Change(BaseModel):
    id: int
    execution: str
    url: str
    outcome: Outcome
    hash: str | None
    at: datetime
    entity: str | None = Field(None, description="Only with `entities`, like the next three.")
    type: str | None = None
    title: str | None = None
    fields: dict[str, dict[Literal["before", "after"], Any]] | None = None


class Entity(BaseModel):
    id: str
    type: str
    url: str
    fields: dict[str, Any]
    references: dict[str, list[str]]
    source: str


class EntityType(BaseModel):
    type: str
    count: int


class Hit(BaseModel):
    url: str
    link: str
    title: str
    headings: list[str]
    snippet: str
    score: float
    highlights: list[tuple[int, int]]
    snippet_html: str
    type: str
    entity: str | None
    answer: str | None
    language: str | None
    pinned: bool


class LoggedQuery(BaseModel):
    query: str
    searches: int
    without_hits: int
    found_nothing: bool = Field(description="The latest search for it had no hit.")
    last_day: date


class SearchStatus(BaseModel):
    pages_to_process: int
    pages_to_embed: int
    applying_changes: bool = Field(description="Saved options or a decision await the processor.")
    behind_login: bool


class SearchToken(BaseModel):
    id: str
    brand: str
    kind: TokenKind
    crawler: str
    label: str
    created_at: datetime
    used_at: datetime | None
    origins: list[str]
    calls: int | None
    visitor_share: int
    behind_login: bool


class NewSearchToken(SearchToken):
    token: str


class Job(BaseModel):
    site: str
    budget: int
    urls: list[str]


class Link(BaseModel):
    url: str
