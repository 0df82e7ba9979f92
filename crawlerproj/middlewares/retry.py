"""Retries transient failures with exponential backoff, and ends a task that has no retry left."""

from scrapy import Request
from scrapy.http import Response

from crawlerproj.worker.scrapy_requests import AlreadyHandled, TaskEnded, failure_in, task_of


class RetryMiddleware:
    """A retry waits in Redis, where it holds no slot and survives this process."""

    def process_response(self, request: Request, response: Response) -> Response:
        if (fetch := task_of(request)) is None:
            return response
        if verdict := failure_in(response):
            raise AlreadyHandled if fetch.retry(verdict) else TaskEnded(verdict)
        fetch.note_origin_up()
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        fetch = task_of(request)
        if (
            fetch
            and fetch.sent_at
            and isinstance(exception, TaskEnded)
            and fetch.retry(exception.verdict)
        ):
            raise AlreadyHandled
