"""The options of a crawler, with their defaults and checks."""

import re
from enum import StrEnum
from typing import Self

from pydantic import BaseModel, Field, field_validator, model_validator

from crawlerproj.core.model.alert_options import Alerts
from crawlerproj.core.model.auth import Auth
from crawlerproj.core.model.connector import Connector
from crawlerproj.core.model.secrets import checked_variable
from crawlerproj.core.model.validation import (
    css_selectors,
    lower_case,
    one_or_many,
    path_globs,
    seconds_in,
)

MOST_PAGES = 100_000
_PIN = re.compile(r" *[^=\s][^=]{0,200}= *https?://\S{1,2000} *")


class Strategy(StrEnum):
    SPECIFIC = "specific"
    SUB = "sub"
    ALL = "all"


class Render(StrEnum):
    NEVER = "never"
    AUTO = "auto"
    ALWAYS = "always"


class Compare(StrEnum):
    CONTENT = "content"
    BYTES = "bytes"


class Webhook(BaseModel, frozen=True, extra="forbid"):
    url: str
    secret_env: str
    entities: bool = Field(
        False,
        description="Also send changes of records, by field.",
        exclude_if=lambda is_on: not is_on,
    )

    @field_validator("secret_env")
    @classmethod
    def _names_a_variable(cls, name: str) -> str:
        return checked_variable(name)


TABLES = ("auth", "connector", "webhook", "alerts")
# The stored pages are read again when one of these changes.
READING_OPTIONS = {"always_fetch", "connector", "keep_selectors", "drop_selectors"}
_GLOBS = ("include", "exclude", "always_fetch")
_SELECTORS = ("keep_selectors", "drop_selectors")


class Options(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Each field is a TOML key and, but for the TABLES, an option of `crawl` and of a spider."""

    strategy: Strategy = Field(
        Strategy.SUB,
        description="`specific`: just these URLs. `sub`: everything under them. "
        "`all`: everything on their sites.",
    )
    subdomains: bool = Field(False, description="Widen `all` to the sites' registrable domains.")
    any_site: bool = Field(False, description="Widen `all` to every site that links lead to.")
    include: tuple[str, ...] = Field(
        (), description="Fetch only URLs whose path and query match this glob. Repeatable."
    )
    exclude: tuple[str, ...] = Field(
        (), description="Leave out URLs whose path and query match this glob. Repeatable."
    )
    drop_params: tuple[str, ...] = Field(
        (), description="Drop query parameters with this name from links; `*` is all. Repeatable."
    )
    sitemaps: bool = Field(True, description="Read the sites' sitemaps.")
    cut_traps: bool = Field(
        True, description="Leave endless calendars, repeating paths and other traps."
    )
    always_fetch: tuple[str, ...] = Field(
        (),
        description="Never take a URL whose path and query match this glob for a trap, a wall, "
        "a soft 404, a duplicate or, without `auth`, a cart link. Repeatable.",
    )
    images: bool = Field(False, description="Also store the images that pages show.")
    render: Render | None = Field(
        None,
        description="Run JavaScript in a browser: `never`, `always`, or `auto` for pages that "
        "look like an empty shell. Unset: `auto` if there is a browser, and no login or "
        "one that needs it.",
    )
    compare: Compare = Field(
        Compare.CONTENT,
        description="What makes a page changed. `content`: all but noise. `bytes`: any byte.",
    )
    keep_selectors: tuple[str, ...] = Field(
        (), description="Elements that match this CSS selector are main text. Repeatable."
    )
    drop_selectors: tuple[str, ...] = Field(
        (),
        description="Elements that match this CSS selector are no text and no change. Repeatable.",
    )
    synonyms: tuple[str, ...] = Field(
        (),
        max_length=1000,
        description="Words or phrases that mean the same in a search, such as `tv, television`. "
        "Repeatable.",
    )
    pins: tuple[str, ...] = Field(
        (),
        max_length=1000,
        description="`QUERY = URL`: that page comes first in a search for those words. Repeatable.",
    )
    max_loss: float = Field(
        10,
        ge=0,
        le=100,
        description="Hold a run's losses if it would remove over this percentage of a type's "
        "entities, or empty a field in over so many. 100: never hold.",
    )
    max_pages: int = Field(
        MOST_PAGES, ge=1, le=MOST_PAGES, description="Exact cap on the tasks of one execution."
    )
    budget: int | None = Field(
        None,
        ge=1,
        le=MOST_PAGES,
        description="Share this many tasks between the sites, by the crawl plan.",
    )
    max_depth: int | None = Field(
        None, ge=0, le=MOST_PAGES, description="Most link hops from a start URL. Unset: no limit."
    )
    rate: float = Field(
        5, ge=0, description="Most requests started per second and site. 0: no limit."
    )
    connections: int = Field(2, ge=1, le=100, description="Most requests open at once per site.")
    timeout: float = Field(
        30, gt=0, le=3600, description="Seconds that a request may take, to its last byte."
    )
    max_bytes: int | None = Field(
        None,
        ge=1,
        le=1_000_000_000,
        description="Largest body, after decoding. Unset: 10 MB for HTML, 50 MB for other types.",
    )
    retries: int | None = Field(
        None,
        ge=0,
        le=100,
        description="Further tries after a transient failure. "
        "Unset: 4, or 12 if detached or scheduled.",
    )
    verify_tls: bool = Field(True, description="Check the sites' certificates.")
    legacy_tls: bool = Field(
        False,
        description="Also accept TLS that browsers refuse: versions 1.0 and 1.1, and weak ciphers, "
        "keys and signatures. Certificates are still checked.",
    )
    schedule: str | None = Field(
        None,
        description="`hourly`, `daily`, `weekly`, an interval such as `every 15m`, or a cron line.",
    )
    fast_crawl: str | None = Field(
        None,
        description="Between full executions, revisit pages as often as they change, at most once "
        "in this time, such as `10m`, and follow new links.",
    )
    timezone: str = Field("UTC", description="The time zone of a cron line.")
    process: bool = Field(
        True,
        description="Have a foreground crawl read and index its pages. Otherwise a worker does.",
    )
    auth: Auth | None = None
    connector: tuple[Connector, ...] = ()
    webhook: Webhook | None = None
    alerts: Alerts | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_in_what_is_implied(cls, given: dict[str, object]) -> dict[str, object]:
        values = dict(given)
        if "no_process" in values:  # This is how the --no-process flag spells it.
            values["process"] = not _is_on(values.pop("no_process"))
        wide = _is_on(values.get("any_site")) or _is_on(values.get("subdomains"))
        return {"strategy": Strategy.ALL, **values} if wide else values

    @model_validator(mode="after")
    def _only_all_is_widened(self) -> Self:
        if (self.any_site or self.subdomains) and self.strategy is not Strategy.ALL:
            raise ValueError(f"any_site and subdomains widen the strategy all, not {self.strategy}")
        return self

    _in_any_case = field_validator("strategy", "render", "compare", mode="before")(lower_case)

    @field_validator(
        "max_loss",
        "max_pages",
        "budget",
        "max_depth",
        "rate",
        "connections",
        "timeout",
        "max_bytes",
        "retries",
        mode="before",
    )
    @classmethod
    def _is_no_switch(cls, value: object) -> object:
        if isinstance(value, bool):
            raise ValueError("must be a number")
        return value

    @field_validator("drop_params")
    @classmethod
    def _split_at_commas(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for given in names for name in given.replace(",", " ").split())

    _one_or_many = field_validator(
        *_GLOBS, *_SELECTORS, "drop_params", "synonyms", "pins", mode="before"
    )(one_or_many)
    _can_match_a_path = field_validator(*_GLOBS)(path_globs)
    _are_css = field_validator(*_SELECTORS)(css_selectors)

    @field_validator("synonyms")
    @classmethod
    def _name_two_each(cls, groups: tuple[str, ...]) -> tuple[str, ...]:
        for group in groups:
            if len(group) > 1000:
                raise ValueError(f"{group!r:.40} is longer than 1,000 characters")
            if len(_members_of(group)) < 2:
                raise ValueError(
                    f"{group!r:.80} needs two or more words with commas between, as in tv, telly"
                )
        return groups

    @field_validator("pins")
    @classmethod
    def _name_a_query_and_a_url(cls, pins: tuple[str, ...]) -> tuple[str, ...]:
        for pin in pins:
            if not _PIN.fullmatch(pin):
                raise ValueError(
                    f"{pin!r:.80} must be words, = and a whole URL, as in: "
                    "refund = https://example.com/returns"
                )
        return pins

    @field_validator("rate")
    @classmethod
    def _lets_a_crawl_end(cls, rate: float) -> float:
        if 0 < rate < 0.001:
            raise ValueError("must be 0 (no limit) or at least 0.001")
        return rate

    @field_validator("fast_crawl")
    @classmethod
    def _is_a_duration(cls, text: str | None) -> str | None:
        if text is not None and not 1 <= (seconds_in(text) or 0) <= 30 * 86400:
            raise ValueError("must be a time such as 10 minutes or 2 hours, of 30 days at most")
        return text

    @property
    def fast_crawl_s(self) -> int:
        return (self.fast_crawl and seconds_in(self.fast_crawl)) or 0

    @property
    def synonym_groups(self) -> list[list[str]]:
        return [_members_of(group) for group in self.synonyms]

    @property
    def pinned_urls(self) -> list[tuple[str, str]]:
        """Return each pin's query and URL."""
        return [
            (query.strip(), url.strip()) for query, _, url in (p.partition("=") for p in self.pins)
        ]

    @property
    def task_limit(self) -> int:
        return min(self.budget or self.max_pages, self.max_pages)

    @property
    def limit_name(self) -> str:
        return "budget" if self.task_limit == self.budget else "max_pages"

    @property
    def may_render(self) -> bool:
        # With a login, a page's scripts could change the site, so the owner has to ask for them.
        if self.render is None:
            return self.auth is None or self.auth.needs_browser
        return self.render is not Render.NEVER

    def byte_limit(self, *, html: bool) -> int:
        return self.max_bytes or (10_000_000 if html else 50_000_000)


def _members_of(group: str) -> list[str]:
    return [member.strip() for member in group.split(",") if member.strip()]


def _is_on(switch: object) -> bool:
    return str(switch).lower() in ("true", "1", "yes", "on")


FLAGS = {key: info for key, info in Options.model_fields.items() if key not in TABLES}
