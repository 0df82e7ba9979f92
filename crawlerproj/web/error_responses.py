"""Turns every failure into a JSON response. Details about the servers go only to the log."""

import json
import logging
import re
from collections.abc import Mapping

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from crawlerproj.control.operations.conflicts import AlreadyExists, Conflict, Outdated, OverCap
from crawlerproj.core.model.errors import BadInput, CrawlerprojError, NotFound
from crawlerproj.core.model.validation import problem_in
from crawlerproj.stores.records.content_store import PackMissing

logger = logging.getLogger(__name__)
_STATUSES = {
    BadInput: 422,
    NotFound: 404,
    Conflict: 409,
    OverCap: 403,
    AlreadyExists: 412,
    Outdated: 412,
}


class Json(Response):
    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


class Refused(HTTPException):
    def __init__(
        self,
        status: int,
        message: str,
        field: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, message, headers)
        self.field = field


def failure(
    status: int, message: str, field: str | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    return Json({"error": {"message": message, "field": field}}, status, headers)


async def error_response(_: Request, error: Exception) -> Response:
    field = getattr(error, "field", None)
    if isinstance(error, HTTPException):
        return failure(error.status_code, error.detail, field, error.headers)
    if isinstance(error, RequestValidationError):
        return _invalid(error)
    for kind, status in _STATUSES.items():
        if isinstance(error, kind) and not isinstance(error, PackMissing):
            # Messages name command-line flags, which the API calls by the same names without "--".
            return failure(status, re.sub(r"(?<= )--(?=[a-z])", "", str(error)), field)
    if isinstance(error, CrawlerprojError | OSError):
        logger.warning("A request failed: %s", error)
        message = "one of the service's stores cannot be used now; try again later"
        return failure(503, message, headers={"Retry-After": "5"})
    logger.error("A request failed", exc_info=error)
    return failure(500, "the server failed; its log has the cause")


def _invalid(error: RequestValidationError) -> Response:
    """Describe the first validation error without quoting its value, which may be a secret."""
    finding = error.errors()[0]
    field = ".".join(str(part)[:80] for part in finding["loc"][1:]) or None
    return failure(422, f"{field or 'the body'}: {problem_in(finding)}", field)
