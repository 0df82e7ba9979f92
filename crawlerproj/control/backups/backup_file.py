"""The layout of a backup, which is a ZIP file, and its reader."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal
from zipfile import BadZipFile, ZipFile

import bson
from bson.errors import InvalidBSON
from bson.raw_bson import DEFAULT_RAW_BSON_OPTIONS, RawBSONDocument
from pydantic import BaseModel, ValidationError

from crawlerproj.core.model.errors import BadInput
from crawlerproj.stores.records.pack_names import owner_of
from crawlerproj.stores.records.stored_format import COLLECTIONS, FORMAT_VERSION

MANIFEST = "backup.json"
SECRET_KEY = "secret.key"
PACKS = "packs/"
_DAMAGE = (BadZipFile, zlib.error, EOFError, InvalidBSON, KeyError, ValueError, RuntimeError)


class Manifest(BaseModel):
    of: Literal["crawlerproj"]
    format: int
    made_at: datetime
    records: dict[str, int]  # The number of documents in each collection.
    packs: int
    pack_bytes: int
    missing_packs: list[str]
    encrypted_sample: str | None  # It shows whether a key is the right one.


def records_member(collection: str) -> str:
    return f"records/{collection}.bson"


class BackupFile:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        try:
            self.manifest = Manifest.model_validate_json(archive.read(MANIFEST))
        except (KeyError, ValidationError):
            raise BadInput(f"{archive.filename} is not a backup of crawlerproj") from None
        if self.manifest.format > FORMAT_VERSION or self.manifest.records.keys() - COLLECTIONS:
            raise BadInput(f"a newer crawlerproj made {archive.filename}: upgrade this one")
        names = archive.namelist()
        self.packs = [name.removeprefix(PACKS) for name in names if name.startswith(PACKS)]
        self.secret_key = archive.read(SECRET_KEY) if SECRET_KEY in names else None

    def documents(self, collection: str) -> Iterator[RawBSONDocument]:
        with self._archive.open(records_member(collection)) as file:
            yield from bson.decode_file_iter(file, DEFAULT_RAW_BSON_OPTIONS)

    @property
    def compressed_record_bytes(self) -> int:
        members = map(records_member, self.manifest.records)
        return sum(self._archive.getinfo(member).compress_size for member in members)

    def pack(self, key: str) -> bytes:
        return self._archive.read(PACKS + key)

    def verify(self) -> None:
        """Read everything, which checks each member's checksum."""
        for collection, count in self.manifest.records.items():
            if sum(1 for _ in self.documents(collection)) != count:
                raise ValueError(f"records of {collection} are missing")
        if not all(map(owner_of, self.packs)):
            raise ValueError("it has a file that is not named like a pack")
        found = len(self.packs), sum(len(self.pack(key)) for key in self.packs)
        if found != (self.manifest.packs, self.manifest.pack_bytes):
            raise ValueError("packs are missing")


@contextmanager
def verified_backup(path: Path) -> Iterator[BackupFile]:
    try:
        archive = ZipFile(path)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    except _DAMAGE as error:
        raise BadInput(f"{path} is cut off, or is not a backup of crawlerproj") from error
    with archive:
        try:
            backup = BackupFile(archive)
            backup.verify()
        except (OSError, *_DAMAGE) as error:
            raise BadInput(f"{path} is damaged, so nothing was restored: {error}") from error
        yield backup
