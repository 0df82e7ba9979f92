"""The routes for the processor's results: entities, changes and problems."""

from collections.abc import Iterable
from itertools import groupby
from typing import Annotated, Any

from fastapi import Query, Response

from crawlerproj.control.operations import knowledge
from crawlerproj.control.operations.conflicts import errors_in_field
from crawlerproj.control.operations.lookups import spellings_of
from crawlerproj.core.model.change import Change
from crawlerproj.web import response_models
from crawlerproj.web.authentication import HEAVY, OwnCrawler, Stores, router
from crawlerproj.web.paging import Paged
from crawlerproj.web.request_models import Text, Url
from crawlerproj.web.response_models import Listing

routes = router("knowledge")


@routes.get("/entities", response_model=Listing[response_models.Entity])
def list_entities(
    backends: Stores, crawler: OwnCrawler, pager: Paged, type: Text | None = None
) -> Response:
    """FAQs, schema.org items and what connectors found."""
    found = knowledge.entities(backends, crawler, type=type, after=pager.after or "")
    return pager.page(found, lambda entity: entity.id, knowledge.entity_as_json)


@routes.get("/entity-types", response_model=Listing[response_models.EntityType])
def list_entity_types(backends: Stores, crawler: OwnCrawler, pager: Paged) -> Response:
    """The most frequent first."""
    counts = knowledge.entity_types(backends, crawler)
    return pager.part_of([{"type": type, "count": count} for type, count in counts.items()])


@routes.get("/changes", response_model=Listing[response_models.Change])
def list_changes(
    backends: Stores,
    crawler: OwnCrawler,
    pager: Paged,
    after: Annotated[int, Query(ge=0, le=2**53, description="The last id seen.")] = 0,
    url: Url | None = None,
    entities: Annotated[bool, Query(description="Those of entities, by field.")] = False,
    entity: Annotated[Text | None, Query(description="Only those of this entity.")] = None,
    newest_first: bool = False,
) -> Response:
    """New, changed and removed pages or entities, oldest first."""
    with errors_in_field("url"):
        spellings = spellings_of(url) if url else []
    changes = backends.records.changes
    which: dict[str, Any] = {
        "urls": spellings,
        "entities": entity or entities,
        "most": pager.wanted,
    }
    found: Iterable[Change]
    if newest_first:
        found = (
            c for c in changes.before(crawler.id, pager.after or 2**53, **which) if c.id > after
        )
    else:
        found = changes.after(crawler.id, pager.after or after, **which)
    return pager.page(found, lambda change: change.id, Change.as_json)


@routes.get("/problems", response_model=Listing[response_models.Problem])
def list_problems(backends: Stores, crawler: OwnCrawler, pager: Paged) -> Response:
    """What could not be read, and why."""
    last_url, last_number = pager.after or ("", 0)
    found = backends.records.texts.problems(crawler.id, from_url=last_url)
    keyed = (
        ((url, number), problem)
        for url, of_a_page in groupby(found, lambda problem: problem[0])
        for number, problem in enumerate(of_a_page)
        if (url, number) > (last_url, last_number)
    )
    return pager.page(keyed, lambda e: e[0], lambda e: knowledge.problem_as_json(e[1]))


@routes.post("/reprocess", status_code=204, dependencies=[HEAVY])
def reprocess(backends: Stores, crawler: OwnCrawler) -> Response:
    """Have the processor read all stored pages again. `search-status` tells how many are left."""
    backends.records.marks.mark_all(crawler.id)
    return Response(status_code=204)
