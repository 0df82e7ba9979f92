"""The routes that show what became of each URL, and what a stored page says."""

from typing import Annotated

from fastapi import Depends, Query, Response

from crawlerproj.control.operations.broken_links import broken_links
from crawlerproj.control.operations.conflicts import errors_in_field
from crawlerproj.control.operations.diffs import difference
from crawlerproj.control.operations.explaining import explain
from crawlerproj.control.operations.live_figures import page_counts
from crawlerproj.control.operations.lookups import (
    execution_with_rows,
    find_execution,
    on_the_crawlers_site,
    spellings_of,
    stored_page,
)
from crawlerproj.control.operations.plan_preview import next_jobs
from crawlerproj.control.operations.stored_bodies import text_of
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.model.page import TaskRow
from crawlerproj.web import limits, response_models
from crawlerproj.web.authentication import HEAVY, OwnCrawler, Stores, router
from crawlerproj.web.error_responses import Json, Refused
from crawlerproj.web.paging import Paged
from crawlerproj.web.request_models import Text
from crawlerproj.web.response_models import Listing

routes = router("pages")


def _page_url(
    backends: Stores,
    crawler: OwnCrawler,
    url: Annotated[str, Query(description="Or a path.", max_length=limits.URL_LENGTH)],
) -> str:
    with errors_in_field("url"):
        url = on_the_crawlers_site(backends, crawler, url)
        spellings_of(url)
    return url


PageUrl = Annotated[str, Depends(_page_url)]
ExecutionName = Annotated[str, Query(description="An id or a number.", max_length=64)]


@routes.get("/pages", response_model=Listing[response_models.Row])
def list_pages(
    backends: Stores,
    crawler: OwnCrawler,
    pager: Paged,
    execution: ExecutionName = "latest",
    outcome: Outcome | None = None,
    reason: Text | None = None,
) -> Response:
    """One row for each task, by URL. A cursor stays with the execution that it began in."""
    wanted, after = pager.after or (execution, "")
    if wanted == "latest" and not backends.records.executions.latest(crawler):
        return pager.part_of([])
    run = find_execution(backends, crawler, None if wanted == "latest" else wanted)
    if run.rows_expired:
        raise Refused(404, f"the rows of execution {run.number} have expired", "execution")
    rows = backends.records.rows.of_execution(
        run.id, outcome=outcome, reason=reason, after=after, most=pager.wanted
    )
    return pager.page(rows, lambda row: (run.id, row.name), TaskRow.as_json)


@routes.get("/why", response_model=response_models.Why, dependencies=[HEAVY])
def why(
    backends: Stores,
    crawler: OwnCrawler,
    url: PageUrl,
    execution: ExecutionName = "latest",
    all_links: Annotated[bool, Query(description="All of `linked_from`, not 20.")] = False,
) -> Response:
    """What became of any URL in an execution, also if it was never fetched."""
    run = execution_with_rows(backends, crawler, None if execution == "latest" else execution)
    return Json(explain(backends, run, url).as_json(all_links=all_links))


@routes.get("/page-counts", response_model=response_models.PageCounts, dependencies=[HEAVY])
def count_pages(backends: Stores, crawler: OwnCrawler) -> Response:
    """How many pages are stored, and how many of them search and exports leave out."""
    return Json(page_counts(backends, crawler))


@routes.get("/broken", response_model=Listing[response_models.Broken], dependencies=[HEAVY])
def list_broken(backends: Stores, crawler: OwnCrawler, pager: Paged) -> Response:
    """Each failed or vanished URL of the latest execution, with the pages that link to it."""
    latest = backends.records.executions.latest(crawler)
    after = pager.after or ""
    links = broken_links(backends, latest, after=after, most=pager.wanted) if latest else []
    return pager.page(links, lambda link: link.row.name, lambda link: link.as_json())


@routes.get("/text", response_model=response_models.PageText, dependencies=[HEAVY])
def text(backends: Stores, crawler: OwnCrawler, url: PageUrl, markdown: bool = False) -> Response:
    """The main text of a stored page or document."""
    page = stored_page(backends, crawler, url)
    reading = text_of(backends, crawler, url, markdown=markdown)
    return Json(
        {
            "url": page.row.url,
            "title": (page.content and page.content.title) or reading.title,
            "text": reading.text,
            "problems": [{"reason": r, "detail": d} for r, d in reading.problems],
        }
    )


@routes.get("/diff", response_model=response_models.Diff, dependencies=[HEAVY])
def diff(backends: Stores, crawler: OwnCrawler, url: PageUrl, source: bool = False) -> Response:
    """What the latest change did to text, links and data, or with `source` to its markup."""
    found = difference(backends, crawler, url, source=source)
    return Json(found.as_json() | {"lines": found.lines})


@routes.get("/plan", response_model=Listing[response_models.Job], dependencies=[HEAVY])
def plan(backends: Stores, crawler: OwnCrawler, pager: Paged) -> Response:
    """The next execution's budget and URLs for each site."""
    return pager.part_of(next_jobs(backends, crawler))
