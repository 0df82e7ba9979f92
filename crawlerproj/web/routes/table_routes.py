"""The routes that give the entities of one type as a table."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import Depends, Query, Response
from pydantic import BaseModel, Field

from crawlerproj.control.operations import entity_table
from crawlerproj.control.operations.entity_filters import EntityFilter
from crawlerproj.web.authentication import HEAVY, OwnCrawler, Stores, router
from crawlerproj.web.error_responses import Json
from crawlerproj.web.paging import Paged
from crawlerproj.web.request_models import Text
from crawlerproj.web.response_models import EntityType, Listing

routes = router("knowledge")


class TableType(EntityType):
    minor: bool = Field(description="Most of its entities have no name, as offers have none.")


class Column(BaseModel):
    name: str
    filled: int = Field(description="How many entities of the type have a value in it.")


class Table(BaseModel):
    types: list[TableType]
    type: str | None
    columns: list[Column]
    more_columns: int = Field(description="How many seldom filled columns are left out.")
    count: int = Field(description="How many entities pass the filters.")


class TableRow(BaseModel):
    id: str
    url: str
    cells: dict[str, Any]


async def _filter(
    type: Text | None = None,
    q: Annotated[Text, Query(description="Only entities with this text in any field.")] = "",
    field: Annotated[Text, Query(description="The column for `contains` or `filled`.")] = "",
    contains: Text = "",
    filled: bool | None = None,
) -> EntityFilter:
    return EntityFilter(type or None, q=q, field=field, contains=contains, filled=filled)


Filtered = Annotated[EntityFilter, Depends(_filter)]


@routes.get("/table", response_model=Table, dependencies=[HEAVY])
def table(backends: Stores, crawler: OwnCrawler, wanted: Filtered) -> Response:
    """All types, connectors' first, and the columns and count of `type` or else of the first."""
    return Json(entity_table.outline(backends, crawler, wanted))


@routes.get("/table/rows", response_model=Listing[TableRow], dependencies=[HEAVY])
def table_rows(backends: Stores, crawler: OwnCrawler, pager: Paged, wanted: Filtered) -> Response:
    """By name, or by a connector's first field."""
    wanted = replace(wanted, exact_type=bool(wanted.type))
    after = tuple(pager.after or ())
    rows = entity_table.rows(backends, crawler, wanted, after=after, most=pager.wanted)
    return pager.page(rows, lambda row: row.key, entity_table.Row.as_json)
