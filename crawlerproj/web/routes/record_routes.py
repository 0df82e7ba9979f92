"""The routes for one entity's sources, and for what the guards hold back."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Depends, Path, Query, Response
from pydantic import BaseModel, Field

from crawlerproj.control.operations import holds, knowledge
from crawlerproj.control.operations.live_figures import recent_summary
from crawlerproj.control.operations.lookups import find_execution
from crawlerproj.web import response_models
from crawlerproj.web.authentication import HEAVY, OwnCrawler, Stores, router
from crawlerproj.web.error_responses import Json
from crawlerproj.web.paging import Paged
from crawlerproj.web.response_models import Listing, Summary

routes = router("records")
Id = Annotated[str, Path(pattern="^[0-9a-f]{1,64}$")]


class Choice(BaseModel, extra="forbid"):
    hold: str | None = Field(None, min_length=1, max_length=64, description="Default: all.")


def _chosen(
    choice: Choice | None = None,
    hold: Annotated[str | None, Query(min_length=1, max_length=64)] = None,
) -> str | None:
    """Take the id from the body or the query, since overlooking it would decide on all holds."""
    return hold or (choice.hold if choice else None)


HoldId = Annotated[str | None, Depends(_chosen)]


class Source(BaseModel):
    url: str
    hash: str | None = Field(description="The page's version, which `/content` takes.")
    stored_at: datetime | None
    held: bool = Field(description="The page has lost the value, and a guard keeps it.")


class EntityWithSources(response_models.Entity):
    sources: dict[str, Source]


class Hold(BaseModel):
    id: str
    state: Literal["held", "kept"]
    type: str
    field: str | None = Field(description="Null if whole entities would be removed.")
    count: int
    total: int
    causes: dict[str, int]
    decided: bool = Field(description="A decision waits for the processor.")


class HeldRecord(BaseModel):
    entity: str
    title: str
    url: str
    before: Any
    cause: str


@routes.get("/entities/{id}", response_model=EntityWithSources)
def get_entity(backends: Stores, crawler: OwnCrawler, id: Id) -> Response:
    """One entity, with the page and the version that each value came from."""
    return Json(knowledge.entity_with_sources(backends, crawler, id))


@routes.get("/holds", response_model=Listing[Hold])
def list_holds(backends: Stores, crawler: OwnCrawler, pager: Paged) -> Response:
    """The losses of entities and values that wait for a decision, or were discarded."""
    return pager.part_of(holds.list_holds(backends, crawler))


@routes.get("/holds/{id}", response_model=Listing[HeldRecord], dependencies=[HEAVY])
def list_held_records(backends: Stores, crawler: OwnCrawler, pager: Paged, id: Id) -> Response:
    """What each entity of a hold would lose, and why."""
    hold = holds.find_hold(backends, crawler, id)
    found = holds.held_records(backends, crawler, hold, after=pager.after or "")
    return pager.page(found, lambda each: each["entity"], lambda each: each)


@routes.post("/confirm", response_model=Summary, dependencies=[HEAVY])
def confirm_removal(backends: Stores, crawler: OwnCrawler, hold: HoldId) -> Response:
    """Remove the pages that were held back, and have the processor apply the held losses."""
    holds.confirm(backends, crawler, hold)
    return Json(recent_summary(backends, find_execution(backends, crawler)))


@routes.post("/discard", response_model=Summary)
def discard(backends: Stores, crawler: OwnCrawler, hold: HoldId) -> Response:
    """Keep the old values, until their pages give new ones."""
    holds.discard(backends, crawler, hold)
    return Json(recent_summary(backends, find_execution(backends, crawler)))
