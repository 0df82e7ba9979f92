"""Tantivy indexes in a folder, one for each crawler, which several processes may share."""

import os
import re
import shutil
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from tantivy import Index

from crawlerproj.core.model.errors import DiskFull, Store, Unavailable
from crawlerproj.core.model.search import Hit, SearchRequest
from crawlerproj.stores.locks import locked, locked_if_free
from crawlerproj.stores.search.earlier_layout import EarlierIndex
from crawlerproj.stores.search.embedded_layout import (
    SCHEMA,
    EmbeddedFinder,
    read_position,
    write_batch,
)
from crawlerproj.stores.search.index_contract import (
    IndexedPage,
    Meaning,
    OnRefusal,
    PagesAfter,
    Vectors,
)
from crawlerproj.stores.search.parts import LAYOUT, checked_id
from crawlerproj.stores.search.ranking import find_hits

_WRITER_BYTES = 50_000_000
_MOST_OPEN = 32
# Tantivy raises ValueError for everything. These messages point to the machine, not to a damaged
# index.
_NOT_DAMAGE = re.compile("permission denied|too many open files|allocate memory|read-only", re.I)
_NO_ROOM = re.compile("no space left|quota exceeded", re.I)


class _Snapshot(NamedTuple):
    files: frozenset[tuple[str, int, int]]
    finder: EmbeddedFinder
    position: int


class EmbeddedIndex:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._snapshots: dict[str, _Snapshot] = {}  # Least recently used first.
        self._vectors: dict[Path, Vectors] = {}
        self._earlier: dict[str, EarlierIndex | None] = {}
        self._lock = threading.Lock()

    def catch_up(
        self,
        crawler: str,
        pages_after: PagesAfter,
        on_refusal: OnRefusal | None = None,
        *,
        wait: bool = True,
    ) -> None:
        asked_at = self.position(crawler)
        batches: Iterator[Sequence[IndexedPage]] = filter(None, pages_after(asked_at))
        if (first := next(batches, None)) is None:
            return
        with self._only_writer(crawler, wait) as held:
            if not held:
                return
            position = self.position(crawler)
            batches = chain([first], batches) if position == asked_at else pages_after(position)
            for batch in batches:
                if pages := [page for page in batch if page.seq > position]:
                    # The folder may have been deleted by hand since the last batch.
                    if self.position(crawler) != position:
                        raise Unavailable(f"the search index in {self._folder} vanished in use")
                    self._commit(crawler, pages, afresh=position == 0)
                    position = pages[-1].seq
            if (earlier := self._earlier_index(crawler)) is None or position >= earlier.position:
                self._erase_earlier(crawler)

    def position(self, crawler: str) -> int:
        snapshot = self._snapshot(crawler)
        return snapshot.position if snapshot else 0

    def positions(self, crawler: str) -> list[int]:
        with self._reporting_errors():
            earlier = self._earlier_index(crawler)
        return [self.position(crawler), *([earlier.position] if earlier else [])]

    def can_answer(self, crawler: str) -> bool:
        return bool(self._last_commit(crawler) or self._earlier_index(crawler))

    def search(
        self, crawler: str, request: SearchRequest, meaning: Meaning | None = None
    ) -> list[Hit]:
        snapshot = self._last_commit(crawler)
        with self._reporting_errors():
            earlier = None if request.language else self._earlier_index(crawler)
            if earlier and earlier.position > (snapshot.position if snapshot else 0):
                return earlier.search(request)
            return find_hits(snapshot.finder, request, meaning) if snapshot else []

    def vectors(self, crawler: str, space: str) -> Vectors:
        from crawlerproj.stores.search.embedded_vectors import EmbeddedVectors

        path = self._spaces(crawler) / space
        only_writer = partial(self._only_writer, crawler, of="vectors")
        with self._lock:
            vectors = self._vectors.pop(path, None)
            self._vectors[path] = vectors or EmbeddedVectors(
                path, only_writer, self._reporting_errors
            )
            if len(self._vectors) > _MOST_OPEN:
                del self._vectors[next(iter(self._vectors))]
            return self._vectors[path]

    def drop_vectors(self, crawler: str, *, keep: Collection[str]) -> None:
        with self._reporting_errors():
            unwanted = [path for path in self._spaces(crawler).glob("*") if path.name not in keep]
        for path in unwanted:
            with self._only_writer(crawler, of="vectors"):
                shutil.rmtree(path, ignore_errors=True)

    def drop(self, crawler: str) -> None:
        self.drop_vectors(crawler, keep=())
        with self._reporting_errors(), suppress(FileNotFoundError):
            self._spaces(crawler).rmdir()
        self.clear(crawler)

    def clear(self, crawler: str) -> None:
        with self._reporting_errors():
            exists = self._path(crawler).exists() or (self._folder / crawler).exists()
        if exists:
            with self._only_writer(crawler), self._reporting_errors():
                self._erase_earlier(crawler)
                self._erase(crawler)

    def close(self) -> None:
        with self._lock:
            for opened in (self._snapshots, self._vectors, self._earlier):
                opened.clear()

    def _path(self, crawler: str) -> Path:
        return self._folder / f"layout-{LAYOUT}" / checked_id(crawler)

    def _spaces(self, crawler: str) -> Path:
        return self._folder / "vectors" / checked_id(crawler)

    def _commit(self, crawler: str, pages: Sequence[IndexedPage], *, afresh: bool) -> None:
        with self._reporting_errors():
            if afresh:
                self._erase(crawler)
                self._path(crawler).mkdir(parents=True)
            index = Index(SCHEMA, str(self._path(crawler)))
            index.config_reader("manual")
            writer = index.writer(_WRITER_BYTES, num_threads=1)
            try:
                # A killed commit leaves files whose names its repeat needs.
                writer.garbage_collect_files()
                write_batch(writer, pages)
                writer.commit()
            finally:
                writer.wait_merging_threads()  # This also gives up Tantivy's own lock.

    def _erase(self, crawler: str) -> None:
        with self._lock:
            self._snapshots.pop(crawler, None)
        with suppress(FileNotFoundError):
            # This file goes first: without it the rest is not an index, even if a kill interrupts
            # here.
            (self._path(crawler) / "meta.json").unlink(missing_ok=True)
            shutil.rmtree(self._path(crawler))

    def _erase_earlier(self, crawler: str) -> None:
        self._earlier.pop(crawler, None)
        shutil.rmtree(self._folder / crawler, ignore_errors=True)

    def _earlier_index(self, crawler: str) -> EarlierIndex | None:
        if not (path := self._folder / checked_id(crawler)).exists():
            self._earlier.pop(crawler, None)
            return None
        if crawler not in self._earlier:
            try:
                self._earlier[crawler] = EarlierIndex.at(path)
            except BaseException as error:
                if not _from_tantivy(error):
                    raise
                self._earlier[crawler] = None
        return self._earlier.get(crawler)

    def _last_commit(self, crawler: str) -> _Snapshot | None:
        """Return what `_snapshot` does, without its look at every file while no commit is new."""
        if snapshot := self._snapshots.get(crawler):
            with suppress(OSError):
                status = (self._path(crawler) / "meta.json").stat()
                if ("meta.json", status.st_size, status.st_mtime_ns) in snapshot.files:
                    return snapshot
        # A merge may delete files just as they are opened. The earlier view still has them mapped.
        return self._snapshot(crawler) or (snapshot if self._path(crawler).exists() else None)

    def _snapshot(self, crawler: str) -> _Snapshot | None:
        """Return a view of the last commit, or None if there is no usable index.

        The index is opened again only if one of its files has changed.
        """
        path = self._path(crawler)
        with self._reporting_errors():
            files = _files(path)
            with self._lock:
                snapshot = self._snapshots.get(crawler)
            if snapshot is None or snapshot.files != files:
                snapshot = _open(path, files)
        with self._lock:
            self._snapshots.pop(crawler, None)
            if snapshot:
                self._snapshots[crawler] = snapshot
            if len(self._snapshots) > _MOST_OPEN:
                del self._snapshots[next(iter(self._snapshots))]
        return snapshot

    @contextmanager
    def _only_writer(self, crawler: str, wait: bool = True, *, of: str = "") -> Iterator[bool]:
        """Hold the lock, and yield whether it is held, which is certain only with `wait`."""
        # A lock file cannot safely be deleted, so crawlers share a fixed set of them.
        lock = self._folder / "locks" / f"{of}{crawler[-2:]}"
        with ExitStack() as stack:
            with self._reporting_errors():
                lock.parent.mkdir(parents=True, exist_ok=True)
                held = stack.enter_context(locked(lock) if wait else locked_if_free(lock))
            yield held is not False

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if isinstance(error, OSError) or _from_tantivy(error):
                if _NO_ROOM.search(str(error)):
                    what = f"the search index in {self._folder} (CRAWLERPROJ_HOME)"
                    raise DiskFull(f"the disk of {what} is full", Store.HOME) from error
                raise Unavailable(
                    f"cannot use the search index in {self._folder}: {error}\n"
                    "Check the disk. The folder is only a copy: if deleted, it is built again.",
                    Store.HOME,
                ) from error
            raise


def _from_tantivy(error: BaseException) -> bool:
    # A partly written file can make Rust panic. A panic is not an `Exception`, and its class cannot
    # be imported.
    return isinstance(error, ValueError) or type(error).__name__ == "PanicException"


def _files(path: Path) -> frozenset[tuple[str, int, int]]:
    files = set()
    with suppress(FileNotFoundError), os.scandir(path) as entries:
        for entry in entries:
            if not entry.name.startswith("."):
                with suppress(FileNotFoundError):
                    status = entry.stat()
                    files.add((entry.name, status.st_size, status.st_mtime_ns))
    return frozenset(files)


def _open(path: Path, files: frozenset[tuple[str, int, int]]) -> _Snapshot | None:
    if not files:
        return None
    try:
        index = Index.open(str(path))
        index.config_reader("manual")
        searcher = index.searcher()
        position = read_position(searcher) if index.schema == SCHEMA else 0
    except BaseException as error:
        if not _from_tantivy(error) or _NOT_DAMAGE.search(str(error)):
            raise
        return None
    return _Snapshot(files, EmbeddedFinder(searcher), position) if position else None
