"""One index on an OpenSearch or Elasticsearch server, which all crawlers and machines share."""

import threading
import uuid
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import NamedTuple

from crawlerproj.core.model.errors import WriteRefused
from crawlerproj.core.model.search import Hit, SearchRequest
from crawlerproj.core.policy.refused_writes import write_around_refusals
from crawlerproj.stores.search.embedded_index import EmbeddedIndex
from crawlerproj.stores.search.index_contract import (
    IndexedPage,
    Meaning,
    OnRefusal,
    PagesAfter,
    Vectors,
)
from crawlerproj.stores.search.parts import LAYOUT
from crawlerproj.stores.search.ranking import find_hits
from crawlerproj.stores.search.server_client import ServerClient
from crawlerproj.stores.search.server_documents import Documents, describe
from crawlerproj.stores.search.server_earlier_layout import EarlierServerIndex
from crawlerproj.stores.search.server_finder import ServerFinder
from crawlerproj.stores.search.server_layout import definition, delete_leftovers, write_pages

_MOST_SNAPSHOTS = 64


class _Snapshot(NamedTuple):
    generation: str | None
    position: int
    finder: ServerFinder


class ServerIndex:
    """The index's name ends in its layout, so an earlier release's index can stay beside it.

    Vectors are kept in `folder` on each machine, so the server needs no plugin.
    """

    def __init__(self, url: str, folder: Path) -> None:
        self._earlier_client = ServerClient(url)
        self._client = self._earlier_client.beside(f"-layout-{LAYOUT}")
        self._local = EmbeddedIndex(folder)
        self._snapshots: dict[str, _Snapshot] = {}  # Oldest first.
        self._lock = threading.Lock()

    def catch_up(
        self,
        crawler: str,
        pages_after: PagesAfter,
        on_refusal: OnRefusal | None = None,
        *,
        wait: bool = True,  # Writers take no lock here, so none ever waits.
    ) -> None:
        def leave_out(page: IndexedPage, refusal: WriteRefused) -> None:
            # A server that refuses even an empty page is out of order, and this raises.
            write_pages(documents, [IndexedPage(page.url, page.seq, removed=True)])
            if on_refusal:
                on_refusal(page.url, str(refusal).partition("(SEARCH_URL): ")[2])

        documents, generation = Documents(self._client, crawler), self._generation()
        position = documents.position(generation)
        for batch in pages_after(position):
            if pages := [page for page in batch if page.seq > position]:
                generation = generation or self._create()
                write_around_refusals(pages, partial(write_pages, documents), leave_out)
                delete_leftovers(documents, pages)
                position = pages[-1].seq
                documents.save_position(generation, position)
        earlier = self._earlier(crawler) if position else None
        # The position is read again, because the new index may have been deleted meanwhile.
        if earlier and self.position(crawler) >= earlier.position:
            earlier.drop()

    def position(self, crawler: str) -> int:
        return Documents(self._client, crawler).position(self._generation())

    def positions(self, crawler: str) -> list[int]:
        earlier = self._earlier(crawler)
        return [self.position(crawler), *([earlier.position] if earlier else [])]

    def clear(self, crawler: str) -> None:
        if earlier := self._earlier(crawler):
            earlier.drop()
        if generation := self._generation():
            Documents(self._client, crawler).clear(generation)

    def can_answer(self, crawler: str) -> bool:
        return bool(self.position(crawler) or ((old := self._earlier(crawler)) and old.position))

    def search(
        self, crawler: str, request: SearchRequest, meaning: Meaning | None = None
    ) -> list[Hit]:
        documents, snapshot = Documents(self._client, crawler), self._snapshots.get(crawler)
        if snapshot is None or documents.position(snapshot.generation) != snapshot.position:
            # The earlier index is read first: it is dropped only once this one has caught up.
            earlier, generation = self._earlier(crawler), self._generation()
            position = documents.position(generation)
            snapshot = _Snapshot(generation, position, ServerFinder(documents))
            if earlier and earlier.position > position:
                if not request.language:
                    return earlier.search(request)
            elif position:
                self._keep(crawler, snapshot)
        if not snapshot.position:
            return []
        snapshot.finder.prepare(request.query)
        return find_hits(snapshot.finder, request, meaning)

    def vectors(self, crawler: str, space: str) -> Vectors:
        return self._local.vectors(crawler, space)

    def drop_vectors(self, crawler: str, *, keep: Collection[str]) -> None:
        self._local.drop_vectors(crawler, keep=keep)

    def drop(self, crawler: str) -> None:
        documents = Documents(self._client, crawler)
        if earlier := self._earlier(crawler):
            earlier.drop()
        if generation := self._generation():
            documents.drop(generation)
        self._local.drop(crawler)
        with self._lock:
            self._snapshots.pop(crawler, None)

    def close(self) -> None:
        self._local.close()
        self._client.close()

    def _keep(self, crawler: str, snapshot: _Snapshot) -> None:
        with self._lock:
            self._snapshots.pop(crawler, None)
            self._snapshots[crawler] = snapshot
            if len(self._snapshots) > _MOST_SNAPSHOTS:
                del self._snapshots[next(iter(self._snapshots))]

    def _earlier(self, crawler: str) -> EarlierServerIndex | None:
        return EarlierServerIndex.at(self._earlier_client, crawler)

    def _generation(self) -> str | None:
        found = describe(self._client)
        return found.generation if found and found.layout == LAYOUT else None

    def _create(self) -> str:
        if found := describe(self._client):
            if not found.is_ours:
                raise self._client.failure(
                    "crawlerproj did not make that index. End the URL with an unused index name."
                )
            if found.layout > LAYOUT:
                raise self._client.failure("a newer crawlerproj made that index. Upgrade this one.")
            if found.layout < LAYOUT:  # The server created it for a write to a deleted index.
                self._client.call("DELETE", "")
        self._client.call(
            "PUT", "", definition(uuid.uuid4().hex), expect=["resource_already_exists_exception"]
        )
        if generation := self._generation():
            return generation
        raise self._client.failure("the index vanished as it was being made. Try again.")
