"""The search route. Visitors wait for it, so only the search itself leaves the event loop."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field, ValidationError

from crawlerproj.control.operations import searching
from crawlerproj.core.model.search import SearchRequest
from crawlerproj.web import limits, response_models
from crawlerproj.web.authentication import Name, check_address, router
from crawlerproj.web.error_responses import Refused
from crawlerproj.web.paging import Pager
from crawlerproj.web.request_models import Text, Url
from crawlerproj.web.response_models import Listing
from crawlerproj.web.search_admission import Searchable, check_origin
from crawlerproj.web.service import Service


class SearchParameters(BaseModel):
    q: Text
    type: Text = ""
    language: Text = Field("", description="Only pages in this language, such as `de`.")
    under: Url = Field("", description="Only pages under this path or URL.")
    typing: bool = Field(False, description="The last word may be unfinished.")
    log: bool = Field(True, description="`false` keeps this search out of the query log.")
    token: Text = Field("", description="A search token, in place of the header.")
    limit: int = Field(limits.USUAL_PAGE_SIZE, ge=1, le=limits.PAGE_SIZE)
    cursor: str = Field("", description="The `next` of the page before.")


class _SearchRoute(APIRoute):
    """Calls `search` itself, since FastAPI's handling of parameters takes a millisecond."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def guarded(request: Request) -> Response:
            service: Service = request.app.state.service
            state, admission = request.state, service.search_admission
            state.caller = caller = await service.searcher_of(request)
            name = request.path_params["name"]
            if caller.token.crawler not in (None, name):
                raise Refused(403, "this token can only search another crawler")
            check_origin(request, caller.token)
            state.visitor = admission.visitor_of(request, caller.token)
            await admission.count(caller.brand, caller.account, caller.token, state.visitor)
            check_address(request)
            state.searchable = await admission.searchable(caller.brand, name, caller.token)
            async with service.requests.taken_by(caller.account):
                return await search(request, name, _parameters_of(request))

        return guarded


def _parameters_of(request: Request) -> SearchParameters:
    try:
        return SearchParameters.model_validate(dict(request.query_params))
    except ValidationError as error:
        findings = [each | {"loc": ("query", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(findings) from None


routes = router("knowledge", route_class=_SearchRoute)


@routes.get("/search", response_model=Listing[response_models.Hit])
async def search(
    request: Request, name: Name, asked: Annotated[SearchParameters, Query()]
) -> Response:
    """The best 1,000 hits at most. A search token may call this, from the origins that it names."""
    service: Service = request.app.state.service
    searchable: Searchable = request.state.searchable
    pager = Pager(request, service, request.state.caller, asked.limit, asked.cursor)
    offset = pager.after or 0
    wanted = SearchRequest(
        asked.q,
        min(pager.wanted, searching.MOST_HITS - offset),
        offset,
        type=asked.type or None,
        language=asked.language or None,
        under=asked.under or None,
        typing=asked.typing,
        allows=searchable.allows,
    )
    crawler, patience_s = searchable.crawler, searching.IMPATIENT_S
    find = partial(searching.search, service.backends, crawler, wanted, patience_s=patience_s)
    hits = await asyncio.get_running_loop().run_in_executor(service.search_threads, find)
    if asked.log and not asked.cursor:
        visitor = request.state.visitor
        service.query_log.note(crawler.id, visitor, asked.q, hits=len(hits), typing=asked.typing)
    return pager.page_by_position(map(searching.hit_as_json, hits))
