"""Sends a crawler's credentials to its own origins, and stops when they are refused."""

import os

from scrapy import Request
from scrapy.http import Response

from crawlerproj.items import Ended, call_of, visit_of
from crawlerproj.model.outcome import Reason, permanent
from crawlerproj.model.secrets import SecretMissing
from crawlerproj.policy.logins import Challenges
from crawlerproj.scheduling.errand import Errand


class CredentialsMiddleware:
    def process_request(self, request: Request) -> None:
        call = call_of(request)
        auth = call.run.options.auth
        if auth is None or request.url not in call.run.own_origins:
            return
        if not (isinstance(call, Errand) and call.anonymous):
            try:
                request.headers.update(auth.request_headers(os.environ))
            except SecretMissing as error:
                raise Ended(permanent(Reason.LOGIN, f"{error} for the worker")) from None

    def process_response(self, request: Request, response: Response) -> Response:
        visit = visit_of(request)
        if visit is None or not isinstance(login := visit.lane.login_for(visit.url), Challenges):
            return response
        # Once they have worked, a 403 is about the page.
        if response.status == 401 or (response.status == 403 and not login.accepted):
            login.refused(visit.url, is_page=visit.is_page)
            if visit.is_page:
                detail = f"the site refused the credentials (HTTP {response.status})"
                raise Ended(permanent(Reason.LOGIN, detail))
        elif visit.is_page and (response.status < 300 or response.status == 304):
            login.served(visit.url, is_start=visit.task.depth == 0)
        return response
