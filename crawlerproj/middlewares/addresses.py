"""Decides whether a request may reach a private address."""

from scrapy import Request

from crawlerproj.items import call_of
from crawlerproj.policy.addresses import may_be_private
from crawlerproj.policy.urls import site_of
from crawlerproj.scheduling.errand import Errand


class AddressMiddleware:
    """The download handler enforces this on each address that it really connects to."""

    def process_request(self, request: Request) -> None:
        call = call_of(request)
        call.private_allowed = may_be_private(
            site_of(request.url), call.run.execution.private_hosts
        )
        if isinstance(call, Errand) and call.visit.sent_at:  # A public page's script stays out.
            call.private_allowed &= call.visit.private_allowed
