"""Writes a backup: the records as they were at one moment, and the packs that they name."""

import logging
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress
from datetime import UTC, datetime
from hashlib import blake2b
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import bson
from bson.raw_bson import DEFAULT_RAW_BSON_OPTIONS

from crawlerproj.control.backups.backup_file import (
    MANIFEST,
    PACKS,
    SECRET_KEY,
    Manifest,
    records_member,
)
from crawlerproj.control.operations.conflicts import Conflict
from crawlerproj.core.model.errors import BadInput, CrawlerprojError, NotFound
from crawlerproj.core.model.page import BodyLocation
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.content_store import ContentStore
from crawlerproj.stores.records.database import Document
from crawlerproj.stores.records.dump import Dump, SnapshotExpired
from crawlerproj.stores.records.mongo_connection import open_database
from crawlerproj.stores.records.stored_format import COLLECTIONS, FORMAT_VERSION
from crawlerproj.stores.secret_encryption import existing_key, opens

logger = logging.getLogger(__name__)
# No other record depends on these, and they change while nothing is crawled.
_MAY_CHANGE = {"calls", "deliveries", "index_clearing", "queries", "tokens", "webhook_log"}
_TRY_FOR_S = 10
_PACKS_AT_ONCE = 8


def back_up(backends: Backends, path: Path, *, replace: bool, with_key: bool) -> Manifest:
    """The file appears whole or not at all, and only its owner can read it."""
    if path.exists() and not (replace and path.is_file()):
        advice = "; add --replace to write over it" if path.is_file() else ", and is not a file"
        raise BadInput(f"{path} exists{advice}")
    try:
        with (
            tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder,
            (draft := Path(folder) / "partial").open("w+b") as file,
        ):
            draft.chmod(0o600)
            backends.store.check()
            with closing(Dump(open_database(backends.mongo_uri))) as dump:
                if not dump.has_data():
                    _check_empty_backup(backends, path)
                manifest = _write(backends, dump, file, with_key)
            file.flush()
            os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise CrawlerprojError(f"cannot write {path}: {error.strerror}") from error
    return manifest


def _check_empty_backup(backends: Backends, path: Path) -> None:
    """A job that lacks the fleet's settings finds a new, empty database."""
    settings = backends.settings
    where = "at MONGO_URI" if settings.mongo_uri else f"in {settings.home} (CRAWLERPROJ_HOME)"
    empty = f"database {where} has no crawlers, brands or tokens"
    if path.exists():
        raise Conflict(f"the {empty}, so {path} was not replaced")
    logger.warning("The %s.", empty)


def _write(backends: Backends, dump: Dump, file: IO[bytes], with_key: bool) -> Manifest:
    deadline, by_snapshot = time.monotonic() + _TRY_FOR_S, dump.has_snapshots
    while True:
        file.seek(0)
        file.truncate()
        made_at = datetime.now(UTC)
        with (
            suppress(SnapshotExpired),
            ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            if counts := _write_records(dump, archive, by_snapshot=by_snapshot):
                sizes, missing = _write_packs(backends.store, archive)
                manifest = Manifest(
                    of="crawlerproj",
                    format=FORMAT_VERSION,
                    made_at=made_at,
                    records=counts,
                    packs=len(sizes),
                    pack_bytes=sum(sizes),
                    missing_packs=missing,
                    encrypted_sample=dump.encrypted_sample(),
                )
                _write_key(backends, archive, manifest.encrypted_sample, with_key)
                archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
                return manifest
        if time.monotonic() > deadline and not by_snapshot:
            raise Conflict(
                "the records kept changing while they were read, so no backup was made. Pause the "
                "executions and let the processor finish, or stop the workers. A replica set can "
                "be backed up while it changes, within its minSnapshotHistoryWindowInSeconds"
            )
        by_snapshot = False
        time.sleep(0.5)


def _write_records(dump: Dump, archive: ZipFile, *, by_snapshot: bool) -> dict[str, int] | None:
    """Return the number of documents in each collection, or None if they are not of one moment.

    Without a snapshot all is read twice. What is equal both times was so between the two readings.
    """
    counts, digests = dict.fromkeys(sorted(COLLECTIONS), 0), {}

    def written(name: str, batches: Iterable[bytes]) -> Iterator[bytes]:
        with archive.open(records_member(name), "w", force_zip64=True) as member:
            for batch in batches:
                member.write(batch)
                counts[name] += sum(1 for _ in bson.decode_iter(batch, DEFAULT_RAW_BSON_OPTIONS))
                yield batch

    with dump.snapshot() if by_snapshot else nullcontext() as snapshot:
        for name in counts:
            digests[name] = _digest(written(name, dump.read(name, snapshot)))
    compared = () if by_snapshot else COLLECTIONS - _MAY_CHANGE
    return counts if all(_digest(dump.read(n)) == digests[n] for n in compared) else None


def _digest(batches: Iterable[bytes]) -> bytes:
    digest = blake2b()
    for batch in batches:
        digest.update(batch)
    return digest.digest()


def _write_packs(store: ContentStore, archive: ZipFile) -> tuple[list[int], list[str]]:
    """Return the sizes of the packs written, and the keys of those that are missing or cut off."""

    def read(pack: Document) -> bytes:
        with suppress(NotFound):
            return store.read(BodyLocation(pack["key"], 0, pack["size"]))
        return b""

    with archive.open(records_member("packs")) as member:
        packs: list[Document] = list(bson.decode_file_iter(member))
    sizes, missing = [], []
    with ThreadPoolExecutor(_PACKS_AT_ONCE) as pool:
        for start in range(0, len(packs), _PACKS_AT_ONCE):
            batch = packs[start : start + _PACKS_AT_ONCE]
            for pack, data in zip(batch, pool.map(read, batch), strict=True):
                if data:
                    archive.writestr(PACKS + pack["key"], data, ZIP_STORED)
                    sizes.append(len(data))
                # Retention may have deleted an unused pack since its record was read.
                if len(data) < pack["size"] and not pack.get("unused_since"):
                    missing.append(pack["key"])
    if missing and not sizes:
        raise CrawlerprojError(
            f"the content store {store.name} (CONTENT_STORE) has none of this database's packs, "
            f"such as {missing[0]}, so no backup was made"
        )
    return sizes, missing


def _write_key(backends: Backends, archive: ZipFile, sample: str | None, with_key: bool) -> None:
    if sample is None:
        return
    key = existing_key(backends.settings)
    if not (key and opens(key, sample)):
        logger.warning(
            "This process lacks the key to the logins and webhooks. A restore needs that key."
        )
    elif backends.settings.secret_key:
        logger.info("SECRET_KEY is not in the backup. A restore needs it, so keep it apart.")
    elif with_key:
        archive.writestr(SECRET_KEY, key)
        logger.info("The backup holds the home's secret.key, which opens its logins and webhooks.")
    else:
        logger.info("The home's secret.key is not in the backup. A restore needs it.")
