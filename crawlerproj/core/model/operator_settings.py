"""The operator's settings. Each is an environment variable and a Scrapy setting, in capitals."""

import contextlib
import json
import os
import re
from collections.abc import Mapping
from functools import cache
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any, Literal, Self

import platformdirs
from pydantic import Field, field_validator, model_validator

from crawlerproj.core.model.environment import python_path
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.fleet_settings import FleetSettings
from crawlerproj.core.model.mail_server import MailServer
from crawlerproj.core.model.proxy import Proxy
from crawlerproj.core.model.redis_address import RedisAddress
from crawlerproj.core.model.validation import validated

# A process passes its settings to its child processes in this environment variable.
INHERITED_SETTINGS = "CRAWLERPROJ_INHERITED_SETTINGS"


class Settings(FleetSettings, frozen=True):
    crawlerproj_home: Path | None = Field(
        None, description="Local data. Unset: the user's data folder."
    )
    redis_url: str | None = Field(
        None,
        repr=False,
        description="Redis 7 or later, or its [Sentinels](servers.md#redis-sentinel). "
        "Unset: a private server under the home.",
    )
    redis_host: str | None = Field(None, description="Instead of `REDIS_URL`, as in scrapy-redis.")
    redis_port: int | None = Field(None, ge=1, le=65535, description="Goes with `REDIS_HOST`.")
    redis_db: int | None = Field(None, ge=0, description="Goes with `REDIS_HOST`.")
    redis_params: dict[str, Any] | None = Field(
        None, repr=False, description="More arguments for redis-py, such as `password`, as JSON."
    )
    mongo_uri: str | None = Field(
        None,
        repr=False,
        description="MongoDB 7 or later. The URI may name a database; otherwise it is "
        "`crawlerproj`. Unset: a private server under the home.",
    )
    content_store: str | None = Field(
        None,
        description="`s3://bucket/prefix` (boto3's usual credentials and `AWS_ENDPOINT_URL`) "
        "or a folder. Unset: a folder under the home.",
    )
    allowed_networks: str | None = Field(
        None,
        description="Comma-separated private CIDRs that API-made crawlers and "
        "[your own spiders](spiders.md#what-differs) may reach.",
    )
    secret_key: str | None = Field(
        None,
        repr=False,
        description="[Encrypts](operations.md#encryption) secrets, user names and webhook URLs; at "
        "least 32 random characters, the same on every machine. "
        "Unset: `secret.key` under the home.",
    )
    search_url: str | None = Field(
        None,
        repr=False,
        description="An OpenSearch or Elasticsearch server, as "
        "`https://user:password@host:9200/index`. Unset: an embedded index under the home.",
    )
    embedding_model: str = Field(
        "Xenova/all-MiniLM-L6-v2",
        description="The [model](search.md#the-model) for search by meaning: its name on the "
        "Hugging Face hub, a folder, or `none` for keywords only.",
    )
    smtp_url: str | None = Field(
        None,
        repr=False,
        description="The mail server for [alerts](alerts.md): `smtp://` (plain), "
        "`smtp+starttls://` or `smtps://`, then `host:port` or `user:password@host:port`.",
    )
    smtp_from: str | None = Field(
        None, description="The alerts' sender, such as `Crawler <alerts@example.com>`."
    )
    console_url: str | None = Field(
        None,
        description="Where brands open the console. Unset: alerts name a screen, but have no link.",
    )
    contact_url: str | None = Field(
        None, description="Your page for webmasters, sent in the User-Agent."
    )
    bot_auth_keys: str | None = Field(
        None,
        repr=False,
        description="[Sign requests](bot-auth.md) with the first of these Ed25519 keys, and "
        "publish all: PEM files or PEM text, comma-separated. Unset: nothing is signed.",
    )
    bot_auth_url: str | None = Field(
        None, description="The origin at which sites reach `serve` for those keys."
    )
    bot_auth_format: Literal["dictionary", "string"] = Field(
        "dictionary", description="The form of `Signature-Agent`. Earlier drafts have `string`."
    )
    proxy_url: str | None = Field(
        None,
        repr=False,
        description="Crawl through this proxy: `http://` or `https://`, then `host:port` or "
        "`user:password@host:port`. `http_proxy` and its like are ignored.",
    )
    proxy_bypass: str | None = Field(
        None, description="Hosts or domains that are reached without the proxy, comma-separated."
    )
    browser_path: str | None = Field(
        None, description="The Chromium or Chrome for `--render`. Unset: the one on PATH."
    )
    browser_pages: int = Field(
        4,
        ge=1,
        le=100,
        description="Pages that one process renders at once; up to twice as many when a brand "
        "would otherwise get less than its [share](architecture.md#the-browsers-pages).",
    )
    browser_sandbox: bool = Field(
        True, description="Run pages in Chromium's sandbox. As root it is always off."
    )
    concurrent_requests: int = Field(
        160, ge=1, le=10_000, description="Requests that one process holds open, over all sites."
    )
    quota_floor_slots: int = Field(2, ge=0, description="Slots that every execution gets first.")
    quota_floor_share: float = Field(
        0.5, ge=0, le=1, description="Share of slots that the floors keep when they do not all fit."
    )
    quota_oldest_share: float = Field(
        0.25, ge=0, le=1, description="Share of slots for the oldest executions."
    )
    quota_first_run_share: float = Field(
        0.25, ge=0, le=1, description="Share of slots for executions that are a crawler's first."
    )
    lease_seconds: float = Field(
        15,
        ge=1,
        le=600,
        description="How long a silent process keeps its sites and tasks. Lower values recover "
        "sooner, but mistake a stall for a death more often.",
    )
    pack_bytes: int = Field(
        8_000_000, ge=1, le=1_000_000_000, description="Compressed bytes that trigger a flush."
    )
    flush_seconds: float = Field(
        3, gt=0, le=600, description="Longest time that a result waits to be stored."
    )
    keep_executions: int = Field(
        10, ge=1, description="How many of a crawler's latest executions keep their task rows."
    )
    keep_versions_days: float | None = Field(
        None,
        gt=0,
        le=36_500,
        description="How long a page's [replaced versions](operations.md#old-versions) are kept "
        "at most. Unset: no limit by age.",
    )
    keep_changes_days: float = Field(
        90, gt=0, le=36_500, description="How long the feed of changes goes back."
    )
    keep_queries_days: int = Field(
        30, ge=0, le=366, description="How long the log of visitors' queries goes back. 0: no log."
    )
    document_seconds: float = Field(
        60, gt=0, le=3600, description="How long reading one document or image may take."
    )
    document_memory_bytes: int = Field(
        1_500_000_000, ge=200_000_000, description="How much memory reading one may take."
    )
    ocr: bool = Field(True, description="Read images and scanned PDFs, if `tesseract` is on PATH.")
    ocr_languages: str = Field(
        "eng", pattern=r"^[\w+/]+$", description="Tesseract's languages, such as `eng+deu`."
    )
    metrics_port: int | None = Field(
        None,
        ge=1,
        le=65535,
        description="Serve Prometheus metrics here. A worker's processes count up from it.",
    )
    metrics_address: str = Field("127.0.0.1", description="Where the metrics are served.")

    @classmethod
    def load(cls, overrides: Mapping[str, object] | None = None) -> Self:
        """Read the environment; `overrides`, keyed in capitals, win over it."""
        given = {**os.environ, **(overrides or {})}
        values = {name: given.get(name.upper()) for name in cls.model_fields}
        if values["redis_url"]:  # Kubernetes sets REDIS_PORT to a value that is not a number.
            values["redis_host"] = values["redis_port"] = None
        if isinstance(params := values["redis_params"], str) and params:
            with contextlib.suppress(ValueError):
                params = json.loads(params)
        if params and not isinstance(params, Mapping):
            # The message omits the value, which may hold a password.
            raise BadInput("REDIS_PARAMS must be a JSON object")
        values["redis_params"] = dict(params) if isinstance(params, Mapping) else None
        return validated(cls, {k: v for k, v in values.items() if v not in (None, "")}, str.upper)

    def for_a_child(self) -> dict[str, str]:
        """Return the environment variables that pass these settings to a child process.

        They also let the child import this code, even from an egg.
        """
        given = self.model_dump(mode="json", exclude_unset=True)
        return {
            INHERITED_SETTINGS: json.dumps({name.upper(): value for name, value in given.items()}),
            **python_path(),
        }

    @property
    def home(self) -> Path:
        home = self.crawlerproj_home or platformdirs.user_data_path("crawlerproj")
        return full_path(home)

    @property
    def redis(self) -> RedisAddress | None:
        """Return the configured Redis address, or None if the local server is to be used."""
        return RedisAddress.named_by(
            self.redis_url, self.redis_host, self.redis_port, self.redis_db, self.redis_params or {}
        )

    @property
    def proxy(self) -> Proxy | None:
        return Proxy.named_by(self.proxy_url, self.proxy_bypass or "") if self.proxy_url else None

    @property
    def mail_server(self) -> MailServer | None:
        return MailServer.named_by(self.smtp_url, self.smtp_from or "") if self.smtp_url else None

    @model_validator(mode="after")
    def _servers_are_usable(self) -> Self:
        # A field validator is not used, because its error would quote the password.
        _ = self.proxy, self.mail_server
        return self

    @property
    def networks_for_brands(self) -> tuple[IPv4Network | IPv6Network, ...]:
        return _networks(self.allowed_networks or "")

    @field_validator("allowed_networks")
    @classmethod
    def _lists_networks(cls, value: str) -> str:
        _networks(value)
        return value

    @model_validator(mode="after")
    def _key_is_long(self) -> Self:
        if self.secret_key and len(self.secret_key) < 32:
            raise ValueError("SECRET_KEY must have at least 32 characters")
        return self

    @field_validator("console_url")
    @classmethod
    def _can_start_a_link(cls, value: str) -> str:
        if not re.fullmatch(r"https?://[^\s?#@]{1,500}", value):
            raise ValueError("must be a URL such as https://crawler.example.com")
        return value

    @field_validator("bot_auth_url")
    @classmethod
    def _is_an_origin(cls, value: str) -> str:
        origin = value.lower().removesuffix("/")
        if not re.fullmatch(r"(https://[a-z0-9.-]+|http://(localhost|127[0-9.]+))(:\d+)?", origin):
            raise ValueError("must be like https://crawler.example.com, without a path")
        return origin.removesuffix(":443")

    @model_validator(mode="after")
    def _bot_auth_is_complete(self) -> Self:
        if bool(self.bot_auth_keys) != bool(self.bot_auth_url):
            raise ValueError("BOT_AUTH_KEYS and BOT_AUTH_URL go together: set both or neither")
        return self

    @field_validator("contact_url")
    @classmethod
    def _fits_a_header(cls, value: str) -> str:
        if not (value.isascii() and value.isprintable()) or " " in value:
            raise ValueError("must be a URL in plain ASCII, without spaces")
        return value

    @model_validator(mode="after")
    def _shares_fit(self) -> Self:
        if self.quota_floor_share + self.quota_oldest_share + self.quota_first_run_share > 1.0001:
            raise ValueError("the three QUOTA_*_SHARE settings add up to more than 1")
        return self


@cache
def _networks(text: str) -> tuple[IPv4Network | IPv6Network, ...]:
    return tuple(ip_network(word, strict=False) for word in text.replace(",", " ").split())


def full_path(path: Path | str) -> Path:
    try:
        return Path(path).expanduser().resolve()
    except (RuntimeError, ValueError):
        raise BadInput(f"the path {path} cannot be resolved") from None
