"""The routes that save, list and delete crawlers."""

from typing import Annotated

from fastapi import Header, Response

from crawlerproj.control.operations.brand_crawlers import (
    check_for_brand,
    save_for_brand,
    shown_to_brand,
)
from crawlerproj.control.operations.conflicts import BadField, errors_in_field
from crawlerproj.control.operations.crawler_management import delete_crawler
from crawlerproj.control.operations.scope_preview import scope_verdict
from crawlerproj.core.model.crawler import Crawler, checked_name
from crawlerproj.web import limits
from crawlerproj.web.authentication import HEAVY, CurrentCaller, Name, OwnCrawler, Stores, router
from crawlerproj.web.error_responses import Json
from crawlerproj.web.paging import Paged
from crawlerproj.web.request_models import CrawlerKeys, ScopeQuestion
from crawlerproj.web.response_models import Listing, SavedCrawler, ScopeVerdict

routes = router("crawlers", "/v1")


def _etag(crawler: Crawler) -> dict[str, str]:
    return {"ETag": f'"{crawler.revision}"'}


@routes.get("/crawlers", response_model=Listing[SavedCrawler])
def list_crawlers(backends: Stores, caller: CurrentCaller, pager: Paged) -> Response:
    """By name, each with its first ten URLs."""
    crawlers = backends.records.crawlers
    return pager.page(
        crawlers.of_brand(caller.brand, after=pager.after or "", most=pager.wanted),
        lambda crawler: crawler.name,
        lambda crawler: shown_to_brand(backends, crawler, most_urls=limits.LISTED_URLS),
    )


@routes.put(
    "/crawlers/{name}",
    response_model=SavedCrawler,
    responses={201: {"model": SavedCrawler, "description": "It is new."}},
    dependencies=[HEAVY],
)
def save_crawler(
    backends: Stores,
    caller: CurrentCaller,
    name: Name,
    keys: CrawlerKeys,
    if_none_match: Annotated[str, Header(description="`*` refuses to replace one (412).")] = "",
    if_match: Annotated[
        str | None, Header(description="An `ETag`. Refuses if it has changed or gone since (412).")
    ] = None,
) -> Response:
    """Create or replace a crawler. An unfinished execution keeps what it started with."""
    with errors_in_field("name"):
        checked_name("crawler", name)
    for field, own in (("name", name), ("brand", caller.brand)):
        if getattr(keys, field) not in (None, own):
            raise BadField(field, f"must be {own}, or left out")
    # A proxy that compresses an answer marks its ETag as weak.
    tags = [] if if_match is None else if_match.split(",")
    crawler, is_new = save_for_brand(
        backends,
        caller.brand,
        name,
        keys.as_toml(),
        only_new=if_none_match.strip() == "*",
        revisions=[tag.strip().removeprefix("W/").strip('"') for tag in tags],
    )
    return Json(shown_to_brand(backends, crawler), 201 if is_new else 200, _etag(crawler))


@routes.get("/crawlers/{name}", response_model=SavedCrawler)
def get_crawler(backends: Stores, crawler: OwnCrawler) -> Response:
    """What this gives can be PUT back."""
    return Json(shown_to_brand(backends, crawler), headers=_etag(crawler))


@routes.delete("/crawlers/{name}", status_code=204, dependencies=[HEAVY])
def delete(backends: Stores, crawler: OwnCrawler) -> Response:
    """Delete a crawler and all that it stored. A running one has to be cancelled first (409)."""
    delete_crawler(backends, crawler)
    return Response(status_code=204)


@routes.post("/scope", response_model=ScopeVerdict, dependencies=[HEAVY])
def preview_scope(caller: CurrentCaller, question: ScopeQuestion) -> Response:
    """Whether a crawler with these keys would follow a link to the URL. No site is asked."""
    spec = check_for_brand(caller.brand, "preview", question.crawler.as_toml())
    with errors_in_field("url"):
        return Json(scope_verdict(spec, question.url))
