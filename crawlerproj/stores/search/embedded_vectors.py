"""USearch indexes in a folder, which several processes may share.

A file is never changed, so readers can map it. New vectors go into a new file, and files of
similar size are merged. Each is named after the first and the last batch that it has.
"""

import os
import shutil
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from usearch.index import Index

from crawlerproj.stores.search.index_contract import VectorBatch, VectorsAfter

_LARGEST_FILE = 250_000  # Merging holds a file's vectors in memory.
_MOST_ADDED_AT_ONCE = 50_000
_SEARCH_BREADTH = 96


class _Segment(NamedTuple):
    first: int
    last: int
    path: Path
    graph: Any  # A USearch index, whose annotations do not follow its arguments.


class EmbeddedVectors:
    def __init__(
        self,
        folder: Path,
        only_writer: Callable[[bool], AbstractContextManager[bool]],
        reporting_errors: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._folder = folder
        self._only_writer = only_writer
        self._reporting_errors = reporting_errors
        self._open: dict[str, _Segment] = {}
        self._lock = threading.Lock()  # A USearch index serves a fixed number of threads.

    def catch_up(self, batches_after: VectorsAfter, *, wait: bool = True) -> None:
        if next(batches_after(self.position()), None) is None:
            return
        with self._only_writer(wait) as held:
            first = self.position() + 1
            for last, vectors in _grouped(batches_after(first - 1)) if held else ():
                with self._reporting_errors():
                    self._append(first, last, vectors)
                first = last + 1

    def position(self) -> int:
        with self._lock:
            segments = self._segments()
        return segments[-1].last if segments else 0

    def clear_unless(self, is_in_the_log: Callable[[int], bool]) -> None:
        def is_stale() -> bool:
            return (position := self.position()) > 0 and not is_in_the_log(position)

        if is_stale():
            with self._only_writer(True), self._reporting_errors():
                if is_stale():
                    shutil.rmtree(self._folder)

    def get(self, keys: Collection[int]) -> dict[int, bytes]:
        wanted, found = np.fromiter(keys, np.uint64, len(keys)), dict[int, bytes]()
        with self._lock:
            for segment in self._segments() if keys else ():
                present = wanted[np.atleast_1d(segment.graph.contains(wanted))]
                if len(present):
                    vectors = segment.graph.get(present, dtype="i8")
                    found |= {
                        k: v.tobytes() for k, v in zip(present.tolist(), vectors, strict=True)
                    }
        return found

    def nearest(self, vector: bytes, count: int) -> list[int]:
        query, found = np.frombuffer(vector, np.int8), list[tuple[float, int]]()
        with self._lock:
            for segment in self._segments():
                matches = segment.graph.search(query, count, threads=1)
                found += zip(matches.distances.tolist(), matches.keys.tolist(), strict=True)
        return [key for _, key in sorted(found)[:count]]

    def _segments(self) -> list[_Segment]:
        """Return the fewest files that hold all batches from the first on."""
        with self._reporting_errors():
            names = []
            with suppress(FileNotFoundError):
                names = sorted(name for name in os.listdir(self._folder) if name[0].isdigit())  # noqa: PTH208
            # Of the files that start with the same batch, the later name has more.
            widest = {int(name.partition("-")[0]): name for name in names}
            segments: list[_Segment] = []
            while name := widest.get(segments[-1].last + 1 if segments else 1):
                if (segment := self._open.get(name) or _opened(self._folder / name)) is None:
                    break
                segments.append(segment)
        self._open = {segment.path.name: segment for segment in segments}
        return segments

    def _append(self, first: int, last: int, vectors: Mapping[int, bytes]) -> None:
        with self._lock:
            segments = self._segments()
        keys = np.fromiter(vectors, np.uint64, len(vectors))
        rows = np.frombuffer(b"".join(vectors.values()), np.int8).reshape(len(keys), -1)
        index: Any = None
        size = len(keys)
        while segments and (more := len(segments[-1].graph)) <= min(2 * size, _LARGEST_FILE - size):
            if index is not None:
                older = np.asarray(index.keys)
                keys = np.concatenate([older, keys])
                rows = np.concatenate([np.vstack(index.get(older, dtype="i8")), rows])
            merged = segments.pop()
            index, first, size = Index.restore(merged.path), merged.first, size + more
        if index is None:
            index = Index(ndim=rows.shape[1], metric="cos", dtype="i8", expansion_add=64)
        keys, places = np.unique(keys, return_index=True)
        if (fresh := ~np.atleast_1d(index.contains(keys))).any():
            index.add(keys[fresh], rows[places][fresh], threads=1)
        name = self._save(index, first, last)
        kept = {name, *(segment.path.name for segment in segments)}
        for path in self._folder.iterdir():
            if path.name not in kept:
                path.unlink()

    def _save(self, index: Any, first: int, last: int) -> str:
        self._folder.mkdir(parents=True, exist_ok=True)
        draft, name = self._folder / "draft", f"{first:012}-{last:012}"
        with draft.open("wb") as file:
            file.write(index.save())
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._folder / name)
        return name


def _opened(path: Path) -> _Segment | None:
    """Return None for a file that is damaged, or that a merge has just replaced."""
    try:
        index: Any = Index.restore(path, view=True)
    except (RuntimeError, ValueError):
        return None
    if index is None:
        return None
    index.expansion_search = _SEARCH_BREADTH
    first, last = map(int, path.name.split("-"))
    return _Segment(first, last, path, index)


def _grouped(batches: Iterator[VectorBatch]) -> Iterator[VectorBatch]:
    number, vectors = 0, dict[int, bytes]()
    for number, more in batches:
        vectors |= more
        if len(vectors) >= _MOST_ADDED_AT_ONCE:
            yield VectorBatch(number, vectors)
            vectors = {}
    if vectors:
        yield VectorBatch(number, vectors)
