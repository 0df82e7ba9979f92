"""What the steps of a login need from the crawl or the trial that runs them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from scrapy.http import Response

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.options import Options
from crawlerproj.core.policy.fair_shares import Account
from crawlerproj.core.policy.logins import OwnOrigins
from crawlerproj.net.browser import SOLE_OWNER, Browser
from crawlerproj.worker.scrapy_requests import redirect_of
from crawlerproj.worker.site_session import SiteSession

Headers = Iterable[tuple[str, str]]
MOST_HOPS = 10
_LONGEST_QUOTE = 200


class LoginChannel(ABC):
    """Sends a login's requests, at the site's pace and under the address rule."""

    def __init__(
        self,
        options: Options,
        site: SiteSession,
        browser: Browser,
        key: str,
        owner: Account = SOLE_OWNER,
    ) -> None:
        assert options.auth is not None
        self.options, self.auth, self.site = options, options.auth, site
        self.browser, self.cache_key, self.owner = browser, key, owner

    @abstractmethod
    async def send(self, method: str, url: str, headers: Headers, body: bytes) -> Response:
        """Follow no redirect, and raise TaskEnded if there is no response."""

    @abstractmethod
    async def robots_allow(self, url: str) -> bool: ...

    @abstractmethod
    def now(self) -> float: ...

    @abstractmethod
    def tell(self, step: str) -> None:
        """Note a step that has worked, in a sentence for the crawler's owner."""

    async def follow(self, url: str, headers: Headers = (), body: bytes = b"") -> Response:
        for _ in range(MOST_HOPS):
            response = await self.send("POST" if body else "GET", url, headers, body)
            if (target := redirect_of(response)) is None:
                return response
            if response.status not in (307, 308) or target not in OwnOrigins([url]):
                headers, body = [], b""
            url = target
        raise BadInput("the login ends in a redirect loop")

    def is_login_origin(self, url: str) -> bool:
        """Tell whether the URL is on the origin of a start URL or of the login page."""
        return self.site.is_own_origin(url) or url in OwnOrigins([self.auth.login_url or ""])

    def quoted(self, words: str) -> str:
        """Return what a site said, shortened, and without any credentials that it repeated."""
        printable = "".join(filter(str.isprintable, " ".join(self.site.masked(words).split())))
        return f'"{printable[:_LONGEST_QUOTE]}"'
