"""The item that passes through the pipelines, and a visit's passage through Scrapy."""

from dataclasses import dataclass, field
from typing import Any

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from crawlerproj.core.model.outcome import Outcome, Verdict
from crawlerproj.core.model.page import CacheValidators, Content
from crawlerproj.worker.fetch import Call
from crawlerproj.worker.task_fetch import Visit

_CALL = "crawlerproj_call"


@dataclass(slots=True, repr=False)
class PageItem:
    """The result of one task. Without a `verdict` it is a usable page."""

    url: str
    visit: Visit
    verdict: Verdict | None = None
    content_type: str | None = None
    title: str | None = None
    body: bytes | None = None  # None for a 304, and for the very bytes that are stored.
    headers: list[tuple[bytes, bytes]] = field(default_factory=list)
    content: Content | None = None
    validators: CacheValidators | None = None
    passing_links: list[str] = field(default_factory=list)
    withheld_links: list[str] = field(default_factory=list)
    action_links: list[list[str]] | None = None
    hash: str | None = None  # Set by the hash pipeline.
    outcome: Outcome | None = None  # Set by the dedupe pipeline.

    def __repr__(self) -> str:
        return f"<PageItem {self.url}>"


class Ended(IgnoreRequest):
    """The request yields no page, and the spider is to report why."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.reason or verdict.outcome)
        self.verdict = verdict


class Unreachable(Ended):
    """No connection came about, so the verdict holds for the whole origin."""


class Concluded(IgnoreRequest):
    """A middleware has concluded the visit, and there is nothing to report."""


def request_for(call: Call, **arguments: Any) -> Request:
    meta = {_CALL: call, "verbatim_url": True}
    return Request(call.url, dont_filter=True, meta=meta, **arguments)


def call_of(request: Request) -> Call:
    call: Call | None = request.meta.get(_CALL)
    if call is None:
        raise IgnoreRequest(f"{request.url} is no task, so robots.txt and the pace do not cover it")
    return call


def visit_of(request: Request) -> Visit | None:
    """None for an errand, whose sender deals with redirects, failures and robots.txt."""
    call = call_of(request)
    return call if type(call) is Visit else None


def headers(response: Response, name: bytes) -> list[bytes]:
    """`name` is in title case. Scrapy's own look-up takes ten times as long."""
    return dict.get(response.headers, name, [])


def header(response: Response, name: bytes) -> str | None:
    values = dict.get(response.headers, name)
    return values[-1].decode("latin-1") if values else None
