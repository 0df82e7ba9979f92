"""Sends a crawler's credentials to its own origins, and stops when they are refused."""

import contextlib

from scrapy import Request
from scrapy.http import Response

from crawlerproj.core.model.outcome import Reason, permanent
from crawlerproj.core.model.secrets import SecretMissing
from crawlerproj.core.policy.logins import Challenges
from crawlerproj.items import Concluded, Ended, call_of, visit_of
from crawlerproj.middlewares.subrequests import ErrandRunner, Interrupted, run_errand
from crawlerproj.worker.subrequest_fetch import Errand
from crawlerproj.worker.task_fetch import Visit


class CredentialsMiddleware(ErrandRunner):
    async def process_request(self, request: Request) -> None:
        call = call_of(request)
        auth, login = call.run.options.auth, call.lane.login_for(request.url)
        if auth is None or login is None or (isinstance(call, Errand) and call.anonymous):
            return
        if isinstance(login, Challenges):
            if login.withheld:
                return
            if login.in_doubt and login.witnesses and isinstance(call, Visit) and not call.is_probe:
                if call.started_alone:  # Tests that overlap would misread each other's finding.
                    with contextlib.suppress(Interrupted):
                        login.tested(await self._protected_witness(call, login))
                call.put_back()
                raise Concluded
        try:
            request.headers.update(auth.request_headers(call.secrets))
        except SecretMissing as error:
            raise Ended(permanent(Reason.LOGIN, f"{error} for the worker")) from None

    def process_response(self, request: Request, response: Response) -> Response:
        visit = visit_of(request)
        if visit is None or not isinstance(login := visit.lane.login_for(visit.url), Challenges):
            return response
        # Once a page has been served, a 403 is about the page.
        if response.status == 401 or (response.status == 403 and not login.witnesses):
            login.refusals += 1
            if visit.is_page:
                detail = f"the site refused the credentials (HTTP {response.status})"
                raise Ended(permanent(Reason.LOGIN, detail))
        elif visit.is_page and (response.status < 300 or response.status == 304):
            login.served(visit.url)
        return response

    async def _protected_witness(self, visit: Visit, login: Challenges) -> str | None:
        """One that is refused without the credentials or, once that is known, served with them."""
        for url in dict.fromkeys(login.witnesses):
            with contextlib.suppress(Ended):
                errand = Errand(visit, url, anonymous=not login.proven)
                status = (await run_errand(self._crawler, errand)).status
                if status != 401 if login.proven else 300 <= status < 429:
                    return url
        return None
