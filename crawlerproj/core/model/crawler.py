"""A crawler: a brand's saved configuration."""

import hashlib
import re
from dataclasses import dataclass, field

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.options import Options

DEFAULT_BRAND = "default"
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")


@dataclass(frozen=True, slots=True)
class SpiderRef:
    """Names the user's spider whose code a crawler needs. No other process can run that crawler."""

    name: str
    # The spider's own arguments, as encrypted JSON. They differ each time that they are encrypted.
    arguments: str = field(repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class RequestExtras:
    """What a start-URL message gives a crawler's requests: a method, form data and `meta`."""

    method: str  # Only the start URL's request has this method, and the form data.
    form_digest: str  # It covers the method, the URL and the form data.
    digest: str  # It covers `meta` too.
    has_proxy: bool
    encrypted: str = field(repr=False, compare=False)  # This holds the body and `meta`.

    @property
    def changes_what_is_sent(self) -> bool:
        return self.has_proxy or self.method != "GET"


@dataclass(frozen=True, slots=True)
class CrawlerSpec:
    """A checked request to save a crawler."""

    brand: str
    name: str
    urls: tuple[str, ...]
    options: Options
    name_was_chosen: bool = True
    # True if the request comes from a source that cannot give the TABLES,
    # such as the command line. The saved tables are then kept.
    keeps_tables: bool = False
    api_made: bool = False
    encrypted_secrets: str | None = None
    spider: SpiderRef | None = None
    extras: RequestExtras | None = None

    @property
    def url_list(self) -> str:
        return hashlib.sha256("\n".join(sorted(self.urls)).encode()).hexdigest()[:32]


@dataclass(frozen=True, slots=True)
class Crawler:
    id: str
    brand: str
    name: str
    # This hash identifies the start URLs, which can be too many to carry in every record.
    url_list: str
    first_url: str
    url_count: int
    options: Options
    # True if the crawler was last saved through the API. Caps and ALLOWED_NETWORKS then apply.
    api_made: bool = False
    # The crawler's encrypted secrets, if they came through the API.
    encrypted_secrets: str | None = field(default=None, repr=False)
    spider: SpiderRef | None = None
    extras: RequestExtras | None = None
    # This changes whenever anything above does, so that a save can tell that it is out of date.
    revision: str = field(default="", compare=False)
    # Its encrypted user name and webhook URL, if this process has another key. The options then
    # hold placeholders, and none of its secrets can be read.
    unreadable: str | None = field(default=None, repr=False)

    @property
    def has_strategy(self) -> bool:
        """Tell whether it follows links from start URLs. If not, its spider makes all requests."""
        return self.url_count > 0

    @property
    def may_log_in(self) -> bool:
        """Tell whether its pages may be private. What a user's spider sends cannot be known."""
        return bool(self.options.auth or self.spider)

    @property
    def belongs_to_its_spider(self) -> str:
        """Return the message that refuses to save another crawler over this one."""
        return (
            f"{self.name} belongs to the Scrapy spider {self.spider and self.spider.name}, and "
            "only that spider's scrapy command can change it. "
            "Choose another name, or delete it first"
        )

    @property
    def label(self) -> str:
        return f"{self.brand}/{self.name}"

    @property
    def reference(self) -> str:
        """Return the command-line arguments that select this crawler."""
        return self.name if self.brand == DEFAULT_BRAND else f"{self.name} --brand {self.brand}"

    @property
    def pack_prefix(self) -> str:
        return f"{self.brand}/{self.name}-{self.id}/"


def checked_name(kind: str, name: str) -> str:
    if not _NAME.fullmatch(name):
        raise BadInput(
            f"{name!r:.80} cannot be a {kind} name: use up to 64 of a-z, 0-9, '.', '_' and '-', "
            "starting with a letter or digit"
        )
    return name
