"""One index on an OpenSearch or Elasticsearch server, which all crawlers and machines share."""

import uuid
from collections.abc import Sequence

from crawlerproj.core.model.errors import WriteRefused
from crawlerproj.core.policy.refused_writes import write_around_refusals
from crawlerproj.stores.search.index_contract import Hit, IndexedPage, OnRefusal, PagesAfter
from crawlerproj.stores.search.parts import LAYOUT, checked_id
from crawlerproj.stores.search.ranking import find_hits
from crawlerproj.stores.search.server_client import Json, ServerClient
from crawlerproj.stores.search.server_layout import (
    CRAWLER,
    ServerFinder,
    action,
    definition,
    page_action,
    search,
)

_DROPPED_AT_ONCE = 5000


class ServerIndex:
    """A search index on a server.

    Positions are saved under the index's generation, a random id that it gets when created. So a
    writer that outlives a deleted index cannot mark pages as indexed that the new index lacks.
    """

    def __init__(self, url: str) -> None:
        self._client = ServerClient(url)

    def catch_up(
        self, crawler: str, pages_after: PagesAfter, on_refusal: OnRefusal | None = None
    ) -> None:
        def write(pages: Sequence[IndexedPage]) -> None:
            self._client.bulk(page_action(crawler, page) for page in pages)

        def leave_out(page: IndexedPage, refusal: WriteRefused) -> None:
            # A server that refuses even an empty page is out of order, and this raises.
            write([IndexedPage(page.url, page.seq, removed=True)])
            if on_refusal:
                on_refusal(page.url, str(refusal).partition("(SEARCH_URL): ")[2])

        generation = _generation(self._mappings())
        position = self._position(crawler, generation)
        for batch in pages_after(position):
            if pages := [page for page in batch if page.seq > position]:
                generation = generation or self._create()
                write_around_refusals(pages, write, leave_out)
                position = pages[-1].seq
                id = _position_id(crawler, generation)
                self._client.bulk([action("index", crawler, id, position, {CRAWLER: crawler})])

    def position(self, crawler: str) -> int:
        return self._position(crawler, _generation(self._mappings()))

    def search(
        self, crawler: str, query: str, *, limit: int, offset: int = 0, type: str | None = None
    ) -> list[Hit]:
        finder = ServerFinder(self._client, checked_id(crawler))
        return find_hits(finder, query, limit, offset, type)

    def drop(self, crawler: str) -> None:
        generation = _generation(self._mappings())
        # The position is deleted first, so that an interrupted drop never looks like a complete
        # index.
        if (position := self._position(crawler, generation)) and generation:
            id = _position_id(crawler, generation)
            self._client.bulk([action("delete", crawler, id, position)])
        self._client.call("POST", "/_refresh")
        while found := search(self._client, crawler, [], {"size": _DROPPED_AT_ONCE}):
            self._client.bulk(action("delete", crawler, d["_id"], d["_version"]) for d in found)

    def close(self) -> None:
        self._client.close()

    def _mappings(self) -> Json | None:
        """Return the index's mappings, or None if the index does not exist."""
        for index in self._client.call("GET", "/_mapping").values():
            if not isinstance(index, dict) or "mappings" not in index:
                raise self._client.failure("that is not a search server's answer")
            return dict(index["mappings"])
        return None

    def _position(self, crawler: str, generation: str | None) -> int:
        checked_id(crawler)
        if generation is None:
            return 0
        path = f"/_doc/{_position_id(crawler, generation)}?routing={crawler}"
        return int(self._client.call("GET", path).get("_version", 0))

    def _create(self) -> str:
        mappings = self._mappings()
        if mappings is not None and _generation(mappings) is None:
            if CRAWLER not in mappings.get("properties", {}):
                raise self._client.failure(
                    "crawlerproj did not make that index. End the URL with an unused index name."
                )
            if mappings.get("_meta", {}).get("layout", 0) > LAYOUT:
                raise self._client.failure("a newer crawlerproj made that index. Upgrade this one.")
            # The index has an older layout, or the server auto-created it for a write to a deleted
            # index.
            self._client.call("DELETE", "")
        self._client.call(
            "PUT", "", definition(uuid.uuid4().hex), expect=["resource_already_exists_exception"]
        )
        if generation := _generation(self._mappings()):
            return generation
        raise self._client.failure("the index vanished as it was being made. Try again.")


def _generation(mappings: Json | None) -> str | None:
    meta = (mappings or {}).get("_meta", {})
    return meta.get("generation") if meta.get("layout") == LAYOUT else None


def _position_id(crawler: str, generation: str) -> str:
    """Return the id of the document whose version number stores the position.

    The server never lets a version decrease.
    """
    return f"{crawler}-position-{generation}"
