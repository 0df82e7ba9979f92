"""Reports permanent errors, and retries transient ones with exponential backoff."""

from scrapy import Request
from scrapy.http import Response

from crawlerproj.core.policy.retry_rules import failure_for, is_a_fragment
from crawlerproj.items import Concluded, Ended, header, visit_of


class RetryMiddleware:
    """A retry waits in Redis, where it holds no slot and survives this process."""

    def process_response(self, request: Request, response: Response) -> Response:
        if (visit := visit_of(request)) is None:
            return response
        fragment = response.status == 206 and is_a_fragment(header(response, b"Content-Range"))
        if 200 <= response.status < 400 and not fragment:
            visit.origin.task_answered()
            return response
        verdict = failure_for(response.status)
        raise Concluded if visit.retry(verdict) else Ended(verdict)

    def process_exception(self, request: Request, exception: Exception) -> None:
        visit = visit_of(request)
        if (
            visit
            and visit.sent_at
            and isinstance(exception, Ended)
            and visit.retry(exception.verdict)
        ):
            raise Concluded
