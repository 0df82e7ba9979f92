"""The route that lists the items of a user's spider."""

from typing import Annotated

from fastapi import Query, Response

from crawlerproj.control.operations.spider_items import ItemSelection, select_items
from crawlerproj.core.model.item import StoredItem
from crawlerproj.web.authentication import OwnCrawler, Stores, router
from crawlerproj.web.paging import Paged
from crawlerproj.web.response_models import Listing, SpiderItem

routes = router("items")
ItemsOf = Annotated[
    str, Query(description="Only this execution's items: an id or a number.", max_length=64)
]


@routes.get("/items", response_model=Listing[SpiderItem])
def list_items(
    backends: Stores, crawler: OwnCrawler, pager: Paged, execution: ItemsOf = ""
) -> Response:
    """What the crawler's spider yielded. A cursor stays with the execution that it began in."""
    wanted, only_its_own, after = pager.after or (execution, bool(execution), "")
    run = select_items(backends, crawler, wanted or None).execution
    found = ItemSelection(run, only_its_own).read(backends, after=after, most=pager.wanted)
    return pager.page(found, lambda item: (run.id, only_its_own, item.cursor), StoredItem.as_json)
