"""Sends requests one at a time, under robots.txt, the site's pace and the address rule."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from scrapy.http import Response

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import Options
from crawlerproj.core.model.outcome import Error, Reason, Verdict, skipped, transient
from crawlerproj.core.policy.address_rule import Private
from crawlerproj.core.policy.hash_routes import document_of
from crawlerproj.core.policy.origins import Origin
from crawlerproj.core.policy.pace import SLOW_DOWN_STATUSES, Pace, retry_after_s
from crawlerproj.core.policy.redirect_chains import REDIRECT_STATUSES, location_url
from crawlerproj.core.policy.retry_rules import failure_for, is_a_fragment, retry_wait_s
from crawlerproj.core.policy.robots_rules import MOST_ROBOTS_BYTES, RobotsRules
from crawlerproj.core.policy.urls import origin_of, site_of
from crawlerproj.engine.body_reader import BodyLimits, BodyReader
from crawlerproj.net.http.failures import FAILURES, verdict_on
from crawlerproj.net.http.heads import Fields, Head
from crawlerproj.net.http.pools import Pools
from crawlerproj.worker.scrapy_requests import TaskEnded
from crawlerproj.worker.site_session import Credentials, SiteSession

_RETRIES = 2
_LONGEST_WAIT_S = 60  # Somebody is waiting for the answer.
_FOR_ROBOTS = BodyLimits(MOST_ROBOTS_BYTES, MOST_ROBOTS_BYTES, truncates=True)


@dataclass(frozen=True, slots=True)
class Answer:
    url: str
    status: int
    head: Head
    body: bytes

    @property
    def redirect(self) -> str | None:
        if self.status not in REDIRECT_STATUSES:
            return None
        return location_url(self.head.fields.get(b"Location", [b""])[-1], self.url)

    @property
    def failure(self) -> Verdict | None:
        is_partial = self.status == 206 and is_a_fragment(self.head.last(b"Content-Range"))
        is_usable = self.redirect or (200 <= self.status < 300 and not is_partial)
        return None if is_usable else failure_for(self.status)

    def as_response(self) -> Response:
        return Response(self.url, status=self.status, headers=self.head.fields, body=self.body)


class PoliteClient:
    """It follows no redirect, and every failure leaves as TaskEnded."""

    def __init__(
        self,
        settings: Settings,
        options: Options,
        private_for: Callable[[str], Private],
        credentials: Credentials | None = None,
    ) -> None:
        self._options = options
        self._private_for = private_for
        self._retries = _RETRIES if options.retries is None else options.retries
        self._pools, self._bodies = Pools(settings), BodyReader()
        self._origins: dict[str, Origin] = {}
        self._paces = defaultdict[str, Pace](Pace)
        crawler = Crawler("", "", "", "", "", 0, options)
        self.session = SiteSession(credentials or Credentials(crawler, (), settings), {})
        self.denied: list[str] = []  # These URLs were answered with a 401.

    async def get_page(self, url: str) -> Answer:
        """Return a page or a redirect, and try again after a transient failure."""
        limit = self._options.byte_limit
        limits = BodyLimits(limit(html=True), limit(html=False), refuses_media=True)
        await self.check_robots(url, self._retries)
        failures = 0
        while True:
            try:
                answer = await self._send("GET", url, limits)
                if (failure := answer.failure) is None:
                    return answer
            except TaskEnded as error:
                failure = error.verdict
            failures += 1
            if failure.error is not Error.TRANSIENT or failures > self._retries:
                raise TaskEnded(failure)
            self._wait_s(url)
            await asyncio.sleep(retry_wait_s(failures, jitter=random.random()))

    async def send_once(
        self,
        method: str,
        url: str,
        headers: Iterable[tuple[str, str]] = (),
        body: bytes = b"",
        *,
        anonymous: bool = False,
    ) -> Answer:
        await self.check_robots(url, retries=0)
        return await self.send_step(method, url, headers, body, anonymous=anonymous)

    async def send_step(
        self,
        method: str,
        url: str,
        headers: Iterable[tuple[str, str]],
        body: bytes,
        *,
        anonymous: bool = False,
    ) -> Answer:
        """Send a step of a login, to which robots.txt does not apply."""
        most = self._options.byte_limit(html=True)
        return await self._send(
            method, url, BodyLimits(most, most, any_status=True), headers, body, anonymous=anonymous
        )

    async def rules_for(self, url: str, retries: int | None = None) -> RobotsRules:
        origin = self._origins.setdefault(origin_of(url), Origin(origin_of(url)))
        while origin.rules is None and not origin.refusal:
            await asyncio.sleep(origin.next_probe_at - time.time())
            if failure := await self._read_robots(origin):
                allowed = self._retries if retries is None else retries
                origin.probe_failed(
                    failure, retries=allowed, now=time.time(), jitter=random.random()
                )
        if origin.refusal:
            raise TaskEnded(origin.refusal)
        assert origin.rules is not None
        pace = self._paces[site_of(url)]
        pace.crawl_delay_s = max(pace.crawl_delay_s, origin.crawl_delay_s)
        return origin.rules

    def close(self) -> None:
        self._pools.close()

    async def check_robots(self, url: str, retries: int) -> None:
        rules = await self.rules_for(url, retries)
        if not rules.allows(url):
            raise TaskEnded(skipped(Reason.ROBOTS, rules.line_against(url)))

    async def _read_robots(self, origin: Origin) -> Verdict | None:
        try:
            answer = await self._send("GET", origin.probe_url, _FOR_ROBOTS)
        except TaskEnded as error:
            return error.verdict
        return origin.probe_answered(
            answer.status, answer.redirect, RobotsRules(answer.body), time.time()
        )

    def _wait_s(self, url: str) -> float:
        """Return the time until the site's next turn. Raise if that is too long to wait for."""
        pace, rate = self._paces[site_of(url)], self._options.rate
        pace.last_interval_s = 1 / rate if rate else 0
        wait_s = pace.next_start(pace.last_interval_s) - time.time()
        if wait_s > max(_LONGEST_WAIT_S, pace.last_interval_s):
            cause = failure_for(pace.refused_with) if pace.refused_with else None
            detail = f"the site asks for a wait of {wait_s:,.0f} s"
            raise TaskEnded(replace(cause or transient(Reason.CRAWL_DELAY), detail=detail))
        return wait_s

    async def _send(
        self,
        method: str,
        url: str,
        limits: BodyLimits,
        headers: Iterable[tuple[str, str]] = (),
        body: bytes = b"",
        *,
        anonymous: bool = False,
    ) -> Answer:
        headers = [*headers, *({} if anonymous else self.session.headers_for(url)).items()]
        fields = {
            name.title().encode(): [value.encode(errors="surrogateescape")]
            for name, value in headers
        }
        if not anonymous and (cookies := self.session.cookies_for(url)):
            pairs = [f"{name}={value}".encode() for name, value in cookies.items()]
            fields[b"Cookie"] = [b"; ".join([*fields.get(b"Cookie", []), *pairs])]
        await asyncio.sleep(self._wait_s(url))
        pace = self._paces[site_of(url)]
        sent_at = pace.last_start = time.time()
        answer = await self._exchange(method, url, fields, body, limits)
        head = answer.head
        self.denied += [url] * (answer.status == 401)
        values = head.fields.get(b"Set-Cookie", [])
        self.session.accept_cookies(url, [value.decode(errors="replace") for value in values])
        wait_s = retry_after_s(
            head.last(b"Retry-After"), date_header=head.last(b"Date"), now=datetime.now(UTC)
        )
        if answer.status in SLOW_DOWN_STATUSES:
            pace.refused(answer.status, wait_s, sent_at=sent_at, now=time.time())
        elif wait_s and (target := answer.redirect):
            onward = self._paces[site_of(target)]
            onward.paused_until = max(onward.paused_until, time.time() + wait_s)
        return answer

    async def _exchange(
        self, method: str, url: str, fields: Fields, body: bytes, limits: BodyLimits
    ) -> Answer:
        options = self._options
        try:
            async with asyncio.timeout(options.timeout):
                reply = await self._pools.request(
                    method,
                    document_of(url),
                    fields,
                    body,
                    private_allowed=self._private_for(url),
                    verify_tls=options.verify_tls,
                    legacy_tls=options.legacy_tls,
                )
                with reply, ExitStack() as held:
                    content = await self._bodies.read(reply, limits, held)
                    return Answer(url, reply.status, reply.head, content)
        except TimeoutError:
            detail = f"no complete answer within {options.timeout:g} s"
            raise TaskEnded(transient(Reason.TIMEOUT, detail)) from None
        except FAILURES as error:
            raise TaskEnded(verdict_on(error)) from None
