"""The routes that map a site and read its pages, without saving a crawler."""

from typing import Annotated

from fastapi import Depends, Path, Response
from pydantic import BaseModel

from crawlerproj.control.operations import brand_maps, mapping
from crawlerproj.control.operations.conflicts import BadField
from crawlerproj.control.operations.live_figures import recent_summary
from crawlerproj.control.operations.lookups import find_execution
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import State
from crawlerproj.core.model.option_groups import MAP_OPTIONS, READ_OPTIONS
from crawlerproj.stores.backends import Backends
from crawlerproj.web.authentication import HEAVY, CurrentCaller, Stores, router
from crawlerproj.web.error_responses import Json
from crawlerproj.web.paging import Paged
from crawlerproj.web.request_models import CrawlerKeys, Url
from crawlerproj.web.response_models import Listing

routes = router("maps", "/v1/maps")


class SiteMap(BaseModel):
    id: str
    url: str
    state: State
    stop_reason: str | None
    counts: dict[str, int]
    reasons: list[dict[str, str | int]]


class MappedPage(BaseModel):
    url: str
    title: str | None


class ReadPage(MappedPage):
    content_type: str
    markdown: str
    notes: list[str]


def _map(
    backends: Stores, caller: CurrentCaller, id: Annotated[str, Path(description="The map's id.")]
) -> Crawler:
    return brand_maps.find_map(backends, caller.brand, id)


OwnMap = Annotated[Crawler, Depends(_map)]


@routes.post("", status_code=202, response_model=SiteMap, dependencies=[HEAVY])
def start_map(backends: Stores, caller: CurrentCaller, keys: CrawlerKeys) -> Response:
    """Queue a crawl that saves no crawler. It takes `urls` and the options of `map` and `read`."""
    if others := keys.model_dump(exclude_defaults=True).keys() - {
        "urls",
        *MAP_OPTIONS,
        *READ_OPTIONS,
    }:
        raise BadField(min(others), "is only for a saved crawler")
    return Json(_shown(backends, brand_maps.start_map(backends, caller.brand, keys.as_toml())), 202)


@routes.get("/{id}", response_model=SiteMap)
def get_map(backends: Stores, crawler: OwnMap) -> Response:
    """How far it has got."""
    return Json(_shown(backends, crawler))


@routes.get("/{id}/pages", response_model=Listing[MappedPage])
def list_mapped_pages(backends: Stores, crawler: OwnMap, pager: Paged) -> Response:
    """By URL."""
    found = mapping.pages_found(backends, find_execution(backends, crawler), pager.after or "")
    return pager.page(found, lambda page: page["url"], dict)


@routes.get("/{id}/read", response_model=ReadPage, dependencies=[HEAVY])
def read_mapped_page(backends: Stores, crawler: OwnMap, url: Url) -> Response:
    """One of its pages or documents as Markdown."""
    return Json(brand_maps.read_page(backends, crawler, url))


@routes.delete("/{id}", status_code=204, dependencies=[HEAVY])
def delete_map(backends: Stores, crawler: OwnMap) -> Response:
    """Stop it, and delete what it found."""
    mapping.delete_temporary(backends, crawler)
    return Response(status_code=204)


def _shown(backends: Backends, crawler: Crawler) -> dict[str, object]:
    summary = recent_summary(backends, find_execution(backends, crawler))
    kept = {key: summary[key] for key in ("state", "stop_reason", "counts", "reasons")}
    return {"id": brand_maps.id_of(crawler), "url": crawler.first_url, **kept}
