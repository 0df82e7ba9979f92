"""The routes behind the console's connector editor."""

from itertools import islice
from typing import Annotated, Any

from fastapi import Query, Response

from crawlerproj.control.operations import picking
from crawlerproj.processing.connectors.picking.picks import pick_field, pick_items
from crawlerproj.web import limits
from crawlerproj.web import picking_models as models
from crawlerproj.web.authentication import HEAVY, OwnCrawler, Stores, router
from crawlerproj.web.error_responses import Json
from crawlerproj.web.framed_page import framed_page
from crawlerproj.web.paging import Paged
from crawlerproj.web.request_models import Text, Url
from crawlerproj.web.response_models import Listing
from crawlerproj.web.routes.page_routes import PageUrl

routes = router("editor", "/v1/crawlers/{name}/editor")
_HTML: dict[str, Any] = {"content": {"text/html": {}}}


@routes.get("/pages", response_model=Listing[models.StoredPage], dependencies=[HEAVY])
def list_stored_pages(
    backends: Stores,
    crawler: OwnCrawler,
    pager: Paged,
    pages: Annotated[tuple[Text, ...], Query(max_length=limits.GLOBS, description="Globs.")] = (),
    q: Annotated[Text, Query(description="Words of the address or title.")] = "",
) -> Response:
    """The stored pages that connectors can read."""
    found = picking.html_pages(backends, crawler, pages, q)
    rest = islice(found, pager.after, None)
    return pager.page_by_position({"url": url, "title": title} for url, title in rest)


@routes.get("/groups", response_model=Listing[models.PageGroup], dependencies=[HEAVY])
def list_page_groups(
    backends: Stores, crawler: OwnCrawler, pager: Paged, url: Url | None = None
) -> Response:
    """The largest groups of sister pages, or those that `url` is in."""
    return pager.part_of(picking.sister_groups(backends, crawler, url))


@routes.get("/page", response_class=Response, responses={200: _HTML}, dependencies=[HEAVY])
def show_page(backends: Stores, crawler: OwnCrawler, url: PageUrl) -> Response:
    """A stored page for a sandboxed frame, without its scripts, styles and addresses."""
    return framed_page(picking.numbered_page(backends, crawler, url))


@routes.post("/items", response_model=models.PickedItems, dependencies=[HEAVY])
def select_items(backends: Stores, crawler: OwnCrawler, asked: models.ItemClicks) -> Response:
    """The selector of the list whose items were clicked in."""
    named = [(click.url, click.version, click.node) for click in asked.clicks]
    clicks, sisters = picking.clicks_and_sisters(backends, crawler, asked.pages, named)
    with picking.bounded():
        return Json(pick_items(clicks, sisters, asked.level))


@routes.post("/field", response_model=models.PickedField, dependencies=[HEAVY])
def select_field(backends: Stores, crawler: OwnCrawler, asked: models.FieldClicks) -> Response:
    """A rule that gives the clicked values, and their like on sister pages."""
    named = [(click.url, click.version, click.node) for click in asked.clicks]
    clicks, sisters = picking.clicks_and_sisters(backends, crawler, asked.pages, named)
    options = asked.model_dump(include={"each", "level", "take", "extends"})
    with picking.bounded(each=asked.each, extends=asked.extends):
        return Json(pick_field(clicks, sisters, every=asked.all, **options))


@routes.post("/marks", response_model=models.Marks, dependencies=[HEAVY])
def mark_nodes(backends: Stores, crawler: OwnCrawler, asked: models.MarksQuestion) -> Response:
    """The nodes of a page that selectors read."""
    page = picking.numbered_page(backends, crawler, asked.url)
    fields = {name: (rule.select, rule.all) for name, rule in asked.fields.items()}
    return Json(picking.marks(page, asked.each, fields))
