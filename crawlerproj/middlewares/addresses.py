"""Spaces the requests to host names that share an IP address, and so may share a server."""

from scrapy import Request

from crawlerproj.core.policy.ip_pacing import PerIpLimiter
from crawlerproj.core.policy.urls import literal_address, site_of
from crawlerproj.net.http.dns import addresses_of
from crawlerproj.worker.fetch import SlotFetch
from crawlerproj.worker.scrapy_requests import AlreadyHandled, find_fetch


class AddressMiddleware:
    def __init__(self) -> None:
        self._limiter = PerIpLimiter()

    async def process_request(self, request: Request) -> None:
        fetch = find_fetch(request)
        if not (isinstance(fetch, SlotFetch) and fetch.options.rate):
            return
        if literal_address(site := site_of(fetch.url)):
            return
        if found := await addresses_of(site):
            now, interval_s = fetch.now(), 1 / fetch.options.rate
            turn = self._limiter.reserve_send_time(
                site, min(found, key=int), interval_s=interval_s, now=now
            )
            if turn > now:
                fetch.postpone(turn)
                raise AlreadyHandled
