"""The request bodies: a crawler's TOML keys, within the limits for a shared fleet."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, field_validator, model_validator

from crawlerproj.control.operations.search_rules import MOST_RULES
from crawlerproj.core.model.auth import AuthType, ClientAuth
from crawlerproj.core.model.connector import Connector
from crawlerproj.core.model.options import MOST_PAGES, Options
from crawlerproj.core.model.search_access import SearchAccess
from crawlerproj.core.model.validation import lower_case, seconds_in
from crawlerproj.web import limits

_READ_ONLY = (
    *("url_count", "api_made", "next_run", "schedule_waits", "latest", "spider", "revision"),
    "incidents",
)


def _printable(text: str) -> str:
    if text and not (text.isprintable() and text.strip()):
        raise ValueError("must not be blank, or hold a line break or control character")
    return text


Text = Annotated[str, Field(max_length=limits.TEXT_LENGTH)]
Url = Annotated[str, Field(max_length=limits.URL_LENGTH)]
Secret = Annotated[
    str,
    Field(max_length=limits.SECRET_LENGTH, json_schema_extra={"writeOnly": True}),
    AfterValidator(_printable),
]


def not_too_often(text: str | None) -> str | None:
    seconds = seconds_in((text or "").lower().strip().removeprefix("every"))
    if seconds is not None and seconds < limits.SHORTEST_INTERVAL_SECONDS:
        raise ValueError(f"must be {limits.SHORTEST_INTERVAL_SECONDS} seconds or longer")
    return text


def _as_in_options(key: str, **bounds: Any) -> Any:
    field = Options.model_fields[key]
    return Field(field.default, description=field.description, **bounds)


class AuthKeys(BaseModel, extra="forbid"):
    """A secret that is left out or null stays, if it goes where it went before."""

    type: AuthType
    username: Text | None = None
    password: Secret | None = None
    token: Secret | None = None
    login_url: Url | None = None
    username_field: Text | None = None
    password_field: Text | None = None
    browser: bool | None = Field(None, description="Null: only if the form needs one.")
    token_url: Url | None = None
    client_id: Text | None = None
    client_secret: Secret | None = None
    scope: Text | None = None
    client_auth: ClientAuth | None = Field(None, description="Null: whichever works.")
    fields: dict[Text, Text] = Field({}, max_length=limits.HEADERS)
    headers: dict[Text, Secret | None] = Field({}, max_length=limits.HEADERS)
    allow_links: list[Text] = Field([], max_length=limits.GLOBS)

    _in_any_case = field_validator("type", "client_auth", mode="before")(lower_case)


class WebhookKeys(BaseModel, extra="forbid"):
    url: Url = Field(description="Given back with `/…` for its path. Sent so, it stays.")
    secret: Secret | None = None
    entities: bool = Field(False, description="Also send changes of records, by field.")


class CrawlerKeys(Options, frozen=True):
    """A crawler's TOML keys. What GET adds to them is ignored."""

    urls: list[str] = Field(
        min_length=1, max_length=MOST_PAGES, examples=[["https://example.com/"]]
    )
    name: Text | None = None
    brand: Text | None = None
    include: tuple[Text, ...] = _as_in_options("include", max_length=limits.GLOBS)
    exclude: tuple[Text, ...] = _as_in_options("exclude", max_length=limits.GLOBS)
    drop_params: tuple[Text, ...] = _as_in_options("drop_params", max_length=limits.GLOBS)
    always_fetch: tuple[Text, ...] = _as_in_options("always_fetch", max_length=limits.GLOBS)
    keep_selectors: tuple[Text, ...] = _as_in_options("keep_selectors", max_length=limits.GLOBS)
    drop_selectors: tuple[Text, ...] = _as_in_options("drop_selectors", max_length=limits.GLOBS)
    timeout: float = _as_in_options("timeout", gt=0, le=limits.TIMEOUT_SECONDS)
    max_bytes: int | None = _as_in_options("max_bytes", ge=1, le=limits.MAX_BYTES)
    retries: int | None = _as_in_options("retries", ge=0, le=limits.RETRIES)
    schedule: Text | None = _as_in_options("schedule")
    fast_crawl: Text | None = _as_in_options("fast_crawl")
    timezone: Text = _as_in_options("timezone")
    connector: tuple[Connector, ...] = Field((), max_length=limits.CONNECTORS)
    auth: AuthKeys | None = None  # type: ignore[assignment]
    webhook: WebhookKeys | None = None  # type: ignore[assignment]

    @model_validator(mode="before")
    @classmethod
    def _as_toml_allows(cls, given: object) -> object:
        if not isinstance(given, dict):
            raise ValueError("must be a JSON object")
        if given.get("spider"):
            raise ValueError("a crawler with a spider is saved only by its scrapy command")
        urls, count = given.get("urls"), given.get("url_count")
        if (
            isinstance(urls, list)
            and isinstance(count, int)
            and len(urls) == limits.LISTED_URLS < count
        ):
            raise ValueError("a list shows only some URLs: GET the crawler, or drop url_count")
        keys = {key: value for key, value in given.items() if key not in _READ_ONLY}
        for key in ("urls", "connector"):
            if isinstance(keys.get(key), str | dict):
                keys[key] = [keys[key]]
        return keys

    @field_validator("drop_params")
    @classmethod
    def _few_after_splitting(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(names) > limits.GLOBS:
            raise ValueError(f"takes at most {limits.GLOBS} names")
        return names

    _not_too_often = field_validator("schedule", "fast_crawl")(not_too_often)

    def as_toml(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude={"name", "brand"})


class ScopeQuestion(BaseModel, extra="forbid"):
    crawler: CrawlerKeys
    url: Url


class SearchTokenKeys(SearchAccess, frozen=True):
    label: str = Field("", max_length=limits.LABEL_LENGTH, description="What it is for.")


class SearchRules(BaseModel, extra="forbid"):
    synonyms: tuple[str, ...] = _as_in_options("synonyms", max_length=MOST_RULES)
    pins: tuple[str, ...] = _as_in_options("pins", max_length=MOST_RULES)


class LinkRequest(BaseModel, extra="forbid"):
    path: str = Field(
        max_length=3 * limits.URL_LENGTH,
        description="This crawler's graph, export, content or editor/page path, with its query.",
    )
    inline: bool = Field(False, description="The same as `inline=true` in the query.")
