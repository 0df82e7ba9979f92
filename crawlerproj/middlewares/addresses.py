"""Decides whether a request may reach a private address, and keeps an address from a flood."""

from scrapy import Request

from crawlerproj.core.policy.address_rule import private_for
from crawlerproj.core.policy.ip_pacing import PerIpLimiter
from crawlerproj.core.policy.urls import literal_address, site_of
from crawlerproj.items import Concluded, call_of
from crawlerproj.net.http.dns import addresses_of
from crawlerproj.worker.subrequest_fetch import Errand


class AddressMiddleware:
    """The download handler enforces the rule on each address that it really connects to."""

    def __init__(self) -> None:
        self._neighbours = PerIpLimiter()

    async def process_request(self, request: Request) -> None:
        call, site = call_of(request), site_of(request.url)
        call.private_allowed = private_for(site, call.run.execution, call.dispatcher.settings)
        if isinstance(call, Errand):
            if call.visit.sent_at and not call.visit.private_allowed:
                call.private_allowed = False  # A public page's script stays out.
        elif (
            call.run.interval_s
            and not literal_address(site)
            and (found := await addresses_of(site))
        ):
            now, address = call.now(), min(found, key=int)
            turn = self._neighbours.turn_of(site, address, interval_s=call.run.interval_s, now=now)
            if turn > now:
                call.lane.turn_at_its_address = turn
                call.put_back()
                raise Concluded
