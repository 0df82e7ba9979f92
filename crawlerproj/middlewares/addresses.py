"""Decides whether a request may reach a private address."""

from scrapy import Request

from crawlerproj.items import call_of
from crawlerproj.policy.addresses import EVERY_HOST
from crawlerproj.policy.urls import site_of
from crawlerproj.scheduling.errand import Errand


class AddressMiddleware:
    """The download handler enforces this on each address that it really connects to."""

    def process_request(self, request: Request) -> None:
        call = call_of(request)
        hosts = call.run.execution.private_hosts
        call.private_allowed = EVERY_HOST in hosts or site_of(request.url) in hosts
        if isinstance(call, Errand) and call.visit.sent_at:  # A public page's script stays out.
            call.private_allowed &= call.visit.private_allowed
