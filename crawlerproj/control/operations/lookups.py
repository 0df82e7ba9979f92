"""Looks up recorded executions and pages, without using Redis."""

import re
from itertools import islice

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import CrawlerprojError, NotFound
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.page import BodyLocation, Page, RequestRow, TaskRow
from crawlerproj.core.policy.hash_routes import document_of, route_in
from crawlerproj.core.policy.urls import (
    LONGEST_URL,
    normalize,
    origin_of,
    resolve,
    site_of,
    start_url,
)
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.warc import body_of

# A path has one leading slash, or begins with a word that cannot be a public host's name.
_PATH = re.compile(r"/(?!/)|(?!localhost\b)[\w%-]++(?:\.(?:html?|php|aspx?|pdf))?(?:[/?]|$)")
_MOST_ORIGINS = 1000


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


def execution_with_rows(backends: Backends, crawler: Crawler, wanted: str | None) -> Execution:
    execution = find_execution(backends, crawler, wanted)
    if execution.rows_expired:
        raise NotFound(f"the rows of execution {execution.number} have expired")
    return execution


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


def on_the_crawlers_site(backends: Backends, crawler: Crawler, typed: str) -> str:
    """Return a typed path as a URL of the crawler's site, and anything else as it is.

    Of several sites, the first at which the crawler knows the path is taken.
    """
    path = typed.strip()
    if not _PATH.match(path):
        return typed
    records = backends.records
    latest = records.executions.latest(crawler)
    starts = records.crawlers.urls(crawler) or [
        page.row.url for page in islice(records.pages.stored(crawler.id), 1)
    ]
    if not starts or path.partition("/")[0] in map(site_of, starts):
        return typed
    moves = records.executions.scope_moves(latest.id) if latest else []
    origins = list(dict.fromkeys(map(origin_of, moves + starts)))[:_MOST_ORIGINS]
    urls = [f"{origin}/{path.removeprefix('/')}" for origin in origins]
    keys = {url: (crawler.id, spellings_of(url)[0]) for url in urls}
    pages = records.pages.find(list(keys.values()))
    known = [url for url in urls if keys[url] in pages]
    return min(known, key=lambda url: not pages[keys[url]].body, default=urls[0])


def stored_body(
    backends: Backends, crawler: Crawler, typed_url: str, version: str | None = None
) -> bytes:
    """Return the page's body, or the one with the hash `version`."""
    if version:
        for location in backends.records.bodies.find([(crawler.id, version)]).values():
            return body_at(backends, location)
        raise NotFound(
            f"{crawler.name} has no version {version!r:.80}. If that is a hash which it listed, "
            "the version has expired (KEEP_VERSIONS_DAYS, KEEP_EXECUTIONS)"
        )
    page = stored_page(backends, crawler, typed_url)
    assert page.body is not None
    return body_at(backends, page.body)


def body_at(backends: Backends, location: BodyLocation) -> bytes:
    try:
        return body_of(backends.store.read(location))
    except ValueError as error:
        raise CrawlerprojError(f"the pack {location.pack} is damaged: {error}") from error


def stored_page(backends: Backends, crawler: Crawler, typed_url: str) -> Page:
    spellings = spellings_of(on_the_crawlers_site(backends, crawler, typed_url))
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
