"""The routes that download files.

The files hold other people's text, so no browser may show one under our origin.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl

from fastapi import Query, Response
from fastapi.responses import StreamingResponse

from crawlerproj.control.operations.conflicts import BadField, errors_in_field
from crawlerproj.control.operations.entity_filters import EntityFilter
from crawlerproj.control.operations.exporting import (
    export_chunks,
    export_entities,
    export_items,
    export_pages,
)
from crawlerproj.control.operations.lookups import spellings_of, stored_body
from crawlerproj.control.operations.spider_items import select_items
from crawlerproj.core.extract.media_types import sniffed_type
from crawlerproj.processing.graph.crawler_graph import GraphFormat, graph_export
from crawlerproj.processing.summaries.page_summary import graph_view
from crawlerproj.web.authentication import (
    DOWNLOAD,
    HEAVY,
    CurrentCaller,
    CurrentService,
    OwnCrawler,
    Stores,
    router,
)
from crawlerproj.web.error_responses import Json
from crawlerproj.web.file_names import attachment, file_name_of
from crawlerproj.web.request_models import LinkRequest
from crawlerproj.web.response_models import Link
from crawlerproj.web.routes.item_routes import ItemsOf
from crawlerproj.web.routes.page_routes import PageUrl
from crawlerproj.web.routes.table_routes import Filtered
from crawlerproj.web.service import SIGNATURE

routes = router("downloads")
_CHUNK_BYTES = 65_536
_BYTES = "application/octet-stream"
_GRAPHS = {"json": "application/json", "graphml": "application/graphml+xml", "html": "text/html"}
_EXPORTS = {
    "jsonl": "application/x-ndjson",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "warc": "application/gzip",
    "jsonld": "application/ld+json",
}
_LINKED = ("graph", "export", "content", "editor/page")
_IN_A_FRAME = {
    "Content-Security-Policy": "sandbox allow-scripts allow-popups",
    "X-Frame-Options": "SAMEORIGIN",
}


def _file_of(types: Iterable[str]) -> dict[str, Any]:
    answer = {"description": "An attachment.", "content": {type: {} for type in types}}
    return {"response_class": Response, "responses": {200: answer}}


@routes.get("/content", dependencies=[DOWNLOAD], **_file_of([_BYTES]))
def content(
    backends: Stores,
    crawler: OwnCrawler,
    url: PageUrl,
    version: Annotated[str | None, Query(max_length=100)] = None,
) -> Response:
    """A stored body, byte for byte. `version` is the hash of an earlier one."""
    body, url = stored_body(backends, crawler, url, version), spellings_of(url)[0]
    page = backends.records.pages.find([(crawler.id, url)]).get((crawler.id, url))
    type = page.content.content_type if page and page.content else sniffed_type(None, body)
    return _streamed([body], _BYTES, _saved_as(file_name_of(url, type or _BYTES)))


@routes.get("/graph", dependencies=[DOWNLOAD, HEAVY], **_file_of(_GRAPHS.values()))
def graph(
    backends: Stores,
    crawler: OwnCrawler,
    format: GraphFormat = "json",
    sites: Annotated[bool, Query(description="One node for each site.")] = False,
    linked: Annotated[bool, Query(description="Also URLs that are only linked to.")] = False,
    top: Annotated[int | None, Query(ge=1, le=10**9, description="The most central.")] = None,
    inline: Annotated[bool, Query(description="Show `html` in a sandbox.")] = False,
) -> Response:
    """The link graph."""
    records, shown = backends.records, inline and format == "html"
    made = graph_view(records, crawler, by_site=sites) if shown and not (linked or top) else None
    if made:
        return Response(made, media_type=_GRAPHS[format], headers=_IN_A_FRAME)
    pieces = graph_export(
        records, crawler, format, by_site=sites, with_linked=linked, most_nodes=top
    )
    headers = _IN_A_FRAME if shown else _saved_as(f"{crawler.name}-graph.{format}")
    return _streamed(pieces, _GRAPHS[format], headers)


@routes.get("/export", dependencies=[DOWNLOAD], **_file_of(_EXPORTS.values()))
def export(
    backends: Stores,
    crawler: OwnCrawler,
    wanted: Filtered,
    format: Literal["jsonl", "csv", "xlsx", "warc", "jsonld"] = "jsonl",
    entities: bool = False,
    exact_type: Annotated[bool, Query(description="The case of `type` matters.")] = False,
    markdown: bool = False,
    items: bool = False,
    execution: ItemsOf = "",
    chunks: Annotated[bool, Query(description="The pages' sections, for assistants.")] = False,
) -> Response:
    """The current pages, their chunks, the entities, or the items of the crawler's spider."""
    if exact_type and not wanted.type:
        raise BadField("exact_type", "goes with type")
    entities = entities or wanted != EntityFilter()
    if chunks and (items or entities or markdown):
        raise BadField("chunks", "does not go with items, entities, their filters or markdown")
    if items and (entities or markdown):
        raise BadField("items", "does not go with entities, their filters or markdown")
    if execution and not items:
        raise BadField("execution", "applies only to items")
    entities = entities or format == "jsonld"
    with errors_in_field("format"):
        if chunks:
            pieces = export_chunks(backends, crawler, format)
        elif items:
            selection = select_items(backends, crawler, execution or None)
            pieces = export_items(backends, selection, format)
        elif entities:
            pieces = export_entities(
                backends, crawler, format, replace(wanted, exact_type=exact_type)
            )
        else:
            pieces = export_pages(backends, crawler, format, markdown=markdown)
    suffix = "warc.gz" if format == "warc" else format
    what = "chunks" if chunks else "items" if items else "entities" if entities else "pages"
    if exact_type:
        what = re.sub(r"\W+", "-", wanted.type or "").strip("-")[:40] or what
    return _streamed(pieces, _EXPORTS[format], _saved_as(f"{crawler.name}-{what}.{suffix}"))


@routes.post("/links", response_model=Link)
def make_link(
    service: CurrentService, caller: CurrentCaller, crawler: OwnCrawler, wanted: LinkRequest
) -> Response:
    """A link that needs no token, good for a minute and for that one GET."""
    path, _, query = wanted.path.partition("?")
    if path not in (f"/v1/crawlers/{crawler.name}/{end}" for end in _LINKED):
        raise BadField("path", f"must be /v1/crawlers/{crawler.name}/{', /'.join(_LINKED)}")
    pairs = [pair for pair in parse_qsl(query) if pair[0] != SIGNATURE]
    return Json({"url": service.link(caller, path, pairs + [("inline", "true")] * wanted.inline)})


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": attachment(name)}


def _streamed(pieces: Iterable[bytes], type: str, headers: dict[str, str]) -> Response:
    chunks = _in_chunks(pieces)
    # The first chunk is made before the response starts, so that an early failure gets its own
    # status.
    first = next(chunks)
    return StreamingResponse(chain([first], chunks), media_type=type, headers=headers)


def _in_chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    for piece in pieces:
        pending += piece
        while len(pending) >= _CHUNK_BYTES:
            yield bytes(pending[:_CHUNK_BYTES])
            del pending[:_CHUNK_BYTES]
    yield bytes(pending)
