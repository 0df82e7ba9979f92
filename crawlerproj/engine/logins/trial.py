"""Tries a crawler's login on its first start URL, tells each step, and stores nothing."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime

from scrapy.http import Response

from crawlerproj.control.coordinator.starting import private_start_hosts
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.execution import Execution, State
from crawlerproj.core.model.login_trial import LoginTrial, Step
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.outcome import Reason, Verdict
from crawlerproj.core.policy.address_rule import Private, private_for
from crawlerproj.core.policy.hash_routes import document_of
from crawlerproj.core.policy.logins import LoginSession
from crawlerproj.core.policy.scope import Scope
from crawlerproj.core.policy.urls import site_of
from crawlerproj.engine.logins.channel import Headers, LoginChannel
from crawlerproj.engine.logins.form_login import log_in_by_form
from crawlerproj.engine.logins.start_page import StartPage
from crawlerproj.engine.logins.token_login import log_in_by_token
from crawlerproj.engine.serverless.page_rendering import browser_for
from crawlerproj.engine.serverless.polite_client import PoliteClient
from crawlerproj.net.browser import NoBrowser, RenderFailed, RenderTimeout
from crawlerproj.stores.backends import Backends
from crawlerproj.worker.scrapy_requests import TaskEnded
from crawlerproj.worker.site_session import Credentials

TRIAL_SECONDS = 60
_CAUSES: dict[str | None, str] = {
    Reason.BROWSER: "the browser could not show the page",
    Reason.CONNECTION: "the connection failed",
    Reason.DNS: "no server has that name",
    Reason.PRIVATE_ADDRESS: "it is a private address, which this crawler may not reach",
    Reason.ROBOTS: "the site's robots.txt forbids it",
    Reason.ROBOTS_UNAVAILABLE: "the site's robots.txt cannot be read",
    Reason.TIMEOUT: "the site took too long",
    Reason.TLS: "no secure connection came about",
}


def try_login(
    backends: Backends, crawler: Crawler, *, within_s: float = TRIAL_SECONDS
) -> LoginTrial:
    """Try the login that `crawler` has, which may be a draft. A failure is part of the result."""
    if crawler.options.auth is None:
        raise BadInput(f"{crawler.name} has no login")
    crawler, urls = backends.records.within_caps(crawler), backends.records.crawlers.urls(crawler)
    hosts = frozenset(private_start_hosts(backends, crawler))
    execution = Execution("", crawler, 1, State.RUNNING, 0, hosts, datetime.now(UTC))
    settings = backends.settings
    trial = _Trial(
        crawler, urls, settings, lambda url: private_for(site_of(url), execution, settings)
    )
    return asyncio.run(trial.run(within_s))


class _Trial(LoginChannel):
    def __init__(
        self,
        crawler: Crawler,
        urls: Sequence[str],
        settings: Settings,
        private: Callable[[str], Private],
    ) -> None:
        options, credentials = crawler.options, Credentials(crawler, urls, settings)
        self._client = PoliteClient(settings, options, private, credentials)
        super().__init__(options, self._client.session, browser_for(settings), "")
        scope = Scope(options, ())
        self._url = next((url for url in urls if not scope.refusal(url, 0)), urls[0])
        self._steps: list[Step] = []
        self._doing = "reach the start page"

    async def run(self, within_s: float) -> LoginTrial:
        try:
            with closing(self._client):
                async with asyncio.timeout(within_s):
                    await self._try()
            return LoginTrial(True, self._steps)
        except (BadInput, NoBrowser, RenderFailed, RenderTimeout) as error:
            cause = str(error)
        except TaskEnded as error:
            cause = f"could not {self._doing}: {self._in_words(error.verdict)}"
        except TimeoutError:
            cause = f"could not {self._doing} within {within_s:g} s"
        finally:
            await self.browser.close()
        sentence = cause[0].upper() + cause[1:] + "." * (not cause.endswith((".", '."')))
        return LoginTrial(False, [*self._steps, Step("failed", sentence)])

    async def _try(self) -> None:
        self.auth.request_headers(self.site.secrets)
        start = StartPage(self, self._client, self._url)
        await self._client.check_robots(self._url, retries=0)
        if isinstance(session := self.site.login_for(self._url), LoginSession):
            self._doing = "log in" if self.auth.is_form else "get a token"
            await (log_in_by_form if self.auth.is_form else log_in_by_token)(self, session)
        self._doing = "open the start page"
        await start.open()
        self._steps += [Step("note", note) for note in start.notes]

    async def send(self, method: str, url: str, headers: Headers, body: bytes) -> Response:
        answer = await self._client.send_step(method, document_of(url), headers, body)
        return answer.as_response()

    async def robots_allow(self, url: str) -> bool:
        with suppress(TaskEnded):
            return (await self._client.rules_for(url, retries=0)).allows(url)
        return False

    def now(self) -> float:
        return time.time()

    def tell(self, step: str) -> None:
        self._steps.append(Step("done", step))

    def _in_words(self, verdict: Verdict) -> str:
        reason = verdict.reason or ""
        status = reason.removeprefix("http_")
        cause = f"the site answered HTTP {status}" if status != reason else _CAUSES.get(reason)
        detail = verdict.detail and self.site.masked(verdict.detail)
        return f"{cause} ({detail})" if cause and detail else cause or detail or reason
