"""The protocol of the content store, which holds WARC packs, and its folder implementation."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Protocol

from crawlerproj.core.model.errors import DiskFull, NotFound, Store, Unavailable, WriteRefused
from crawlerproj.core.model.page import BodyLocation


class PackMissing(NotFound):
    pass


class StoredObject(NamedTuple):
    key: str
    size: int
    at: datetime


class ContentStore(Protocol):
    """Every call blocks, and raises Unavailable when the store fails."""

    name: str

    def check(self) -> None:
        """Fail quickly if the store cannot be used."""

    def put(self, key: str, pack: bytes) -> None:
        """Store a pack whole or not at all. A repeat writes the same object.

        Call this before recording its pages: a crash may orphan a pack but never a record.
        """

    def read(self, location: BodyLocation) -> bytes:
        """Return the bytes at `location`. Raise NotFound if the pack is missing."""

    def objects(self, prefix: str) -> Iterator[StoredObject]:
        """Yield what may be packs: all of them, or with its `pack_prefix` those of one crawler."""

    def delete(self, key: str) -> None:
        """Delete a pack. This is safe to repeat, and so is `delete_prefix`."""

    def delete_prefix(self, prefix: str) -> None: ...


def missing_pack(store: ContentStore, key: str) -> NotFound:
    return PackMissing(f"the content store {store.name} (CONTENT_STORE) has no pack {key}")


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.name = str(folder)

    def check(self) -> None:
        with self._reporting():
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self._folder).close()

    def put(self, key: str, pack: bytes) -> None:
        path = self._folder / key
        partial = path.with_name(f".{path.name}.partial")
        with self._reporting():
            # The store's root folder is never created here: if it is gone, so is the disk that it
            # was on.
            created = [folder for folder in reversed(Path(key).parents[:-1]) if self._make(folder)]
            try:
                with partial.open("wb") as file:
                    file.write(pack)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
            for entry in (*created, Path(key)):
                _sync_folder(self._folder / entry.parent)

    def read(self, location: BodyLocation) -> bytes:
        path = self._folder / location.pack
        with self._reporting():
            if not path.exists():
                raise missing_pack(self, location.pack)
            with path.open("rb") as file:
                file.seek(location.offset)
                return file.read(location.length)

    def objects(self, prefix: str) -> Iterator[StoredObject]:
        with self._reporting():
            for path in self._folder.glob(f"{prefix}*" if prefix else "*/*/*.warc.gz*"):
                with suppress(FileNotFoundError):
                    status, key = path.stat(), path.relative_to(self._folder).as_posix()
                    at = datetime.fromtimestamp(status.st_mtime, UTC)
                    yield StoredObject(key, status.st_size, at)

    def delete(self, key: str) -> None:
        with self._reporting():
            (self._folder / key).unlink(missing_ok=True)

    def delete_prefix(self, prefix: str) -> None:
        with self._reporting():
            if (self._folder / prefix).exists():
                shutil.rmtree(self._folder / prefix)

    def _make(self, folder: Path) -> bool:
        try:
            (self._folder / folder).mkdir()
        except FileExistsError:
            return False
        return True

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                message = f"the disk of {self.name} (CONTENT_STORE) is full"
                raise DiskFull(message, Store.CONTENT) from error
            raise (WriteRefused if error.errno == errno.EFBIG else Unavailable)(
                f"cannot use the folder {self.name} (CONTENT_STORE): {error.strerror or error}",
                Store.CONTENT,
            ) from error


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
