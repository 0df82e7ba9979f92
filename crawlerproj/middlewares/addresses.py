"""Spaces the whole fleet's requests to host names that share an IP address."""

from scrapy import Request
from scrapy.crawler import Crawler

from crawlerproj.core.policy.ip_pacing import AddressTurns, address_gap_s
from crawlerproj.core.policy.urls import literal_address, site_of
from crawlerproj.middlewares.subrequest_sender import CrawlerBound
from crawlerproj.net.http.dns import addresses_of
from crawlerproj.stores.frontier.redis_frontier import FrontierLost
from crawlerproj.worker.assignment import worker_of
from crawlerproj.worker.fetch import SlotFetch
from crawlerproj.worker.scrapy_requests import AlreadyHandled, find_fetch

_AFTER_A_FAILURE_S = 1
_TOO_SHORT_TO_WAIT_S = 0.005  # The clocks of Redis and of this process agree only so well.


class AddressMiddleware(CrawlerBound):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._turns = AddressTurns()

    async def process_request(self, request: Request) -> None:
        fetch = find_fetch(request)
        if not (isinstance(fetch, SlotFetch) and fetch.options.rate):
            return
        if literal_address(site := site_of(fetch.url)) or not (found := await addresses_of(site)):
            return
        while (turn := self._turns.turn_of(site, fetch.now() + _TOO_SHORT_TO_WAIT_S)) is None:
            gap_s = address_gap_s(1 / fetch.options.rate)
            try:
                booked, alone = await worker_of(self._crawler).frontier.book_address(
                    str(min(found, key=int)), site, gap_s
                )
            except FrontierLost:
                fetch.postpone(fetch.now() + _AFTER_A_FAILURE_S)
                raise AlreadyHandled from None
            self._turns.note_booked(site, max(booked, fetch.now()), alone=alone)
        if turn > fetch.now() + _TOO_SHORT_TO_WAIT_S:
            fetch.postpone(turn)
            raise AlreadyHandled
