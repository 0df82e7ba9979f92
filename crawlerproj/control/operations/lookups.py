"""Looks up recorded executions and pages, without using Redis."""

import re

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import CrawlerprojError, NotFound
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.page import BodyLocation, Page, RequestRow, TaskRow
from crawlerproj.core.policy.hash_routes import document_of, route_in
from crawlerproj.core.policy.urls import LONGEST_URL, normalize, resolve, start_url
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.warc import body_of


def find_execution(backends: Backends, crawler: Crawler, wanted: str | None = None) -> Execution:
    """Return the execution with the id or number `wanted`, or the latest if `wanted` is None."""
    executions = backends.records.executions
    if wanted is None:
        if latest := executions.latest(crawler):
            return latest
        raise NotFound(f"{crawler.name} has not run yet")
    found = executions.get(wanted)
    if found is None and wanted.isascii() and wanted.isdigit() and len(wanted) < 10:
        found = executions.numbered(crawler, int(wanted))
    if found and found.crawler.id == crawler.id:
        return found
    raise NotFound(f"{crawler.name} has no execution {wanted!r}")


def method_of(row: TaskRow) -> str:
    return row.method if isinstance(row, RequestRow) else "GET"


def spellings_of(typed_url: str) -> list[str]:
    """Return the URLs that a person may mean by the typed text, the likeliest first."""
    if route := route_in(typed_url):
        return [url + route for url in spellings_of(document_of(typed_url))]
    if len(typed_url) > LONGEST_URL and (url := normalize(typed_url.strip())):
        return [url]
    url = start_url(typed_url)
    # The URL may be stored unnormalized, if a redirect insisted on a session token.
    if "://" in typed_url:
        return list(dict.fromkeys([url, resolve(typed_url.strip()) or url]))
    return list(dict.fromkeys([url, re.sub("^https:", "http:", url)]))


def stored_body(
    backends: Backends, crawler: Crawler, typed_url: str, version: str | None = None
) -> bytes:
    """Return the page's body, or the one with the hash `version`."""
    if version:
        for location in backends.records.bodies.find([(crawler.id, version)]).values():
            return body_at(backends, location)
        raise NotFound(f"{crawler.name} has no version {version!r:.80}; it may have expired")
    page = stored_page(backends, crawler, typed_url)
    assert page.body is not None
    return body_at(backends, page.body)


def body_at(backends: Backends, location: BodyLocation) -> bytes:
    try:
        return body_of(backends.store.read(location))
    except ValueError as error:
        raise CrawlerprojError(f"the pack {location.pack} is damaged: {error}") from error


def stored_page(backends: Backends, crawler: Crawler, typed_url: str) -> Page:
    spellings = spellings_of(typed_url)
    url = spellings[0]
    pages = backends.records.pages.find([(crawler.id, spelling) for spelling in spellings])
    for page in pages.values():
        if page.body:
            return page
    message = f"{crawler.name} has no stored page at {url}"
    for page in pages.values():
        row = page.row
        cause = f"to {row.redirects_to}" if page.redirect else f"({row.reason})"
        raise NotFound(f"{message}: {row.outcome} {cause}")
    raise NotFound(message)
