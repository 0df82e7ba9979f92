"""Restores a backup. All that can be checked is checked before anything is changed."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from crawlerproj.control.backups.backup_file import BackupFile, Manifest, verified_backup
from crawlerproj.control.operations.conflicts import Conflict
from crawlerproj.core.model.errors import BadInput, Unavailable
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.processing.backlog import catch_up_index
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.disk_space import DATABASE_RESERVE, check_folder
from crawlerproj.stores.frontier.redis_frontier import Frontier
from crawlerproj.stores.local.server_process import write_private
from crawlerproj.stores.records.dump import Dump
from crawlerproj.stores.records.mongo_connection import open_database
from crawlerproj.stores.secret_encryption import existing_key, key_file, opens

logger = logging.getLogger(__name__)
_PACKS_AT_ONCE = 8


def restore(backends: Backends, path: Path, *, replace: bool, with_key: bool) -> Manifest:
    """Safe to repeat. After an interruption, the database opens only for another restore."""
    with verified_backup(path) as backup:
        key = _key_to_install(backup, backends.settings, replace) if with_key else None
        backends.store.check()
        with closing(Dump(open_database(backends.mongo_uri, to_restore=True))) as dump:
            if dump.has_data() and not replace:
                raise BadInput(
                    "the database has crawlers or tokens, which a restore would delete. Add "
                    "--replace for that, or name an empty CRAWLERPROJ_HOME or MONGO_URI"
                )
            _check_nothing_runs(backends, dump)
            _put_packs(backends, backup)
            if not backends.settings.mongo_uri:
                # What is replaced leaves its room. Indexes come on top of the records.
                room = DATABASE_RESERVE + (0 if replace else 2 * backup.compressed_record_bytes)
                check_folder(backends.settings.home, "CRAWLERPROJ_HOME", room)
            _check_nothing_runs(backends, dump)
            for crawler in {*dump.crawlers(), *(c["_id"] for c in backup.documents("crawlers"))}:
                backends.index.drop(crawler)
            dump.begin_restore()
            for collection in backup.manifest.records:
                dump.write(collection, backup.documents(collection))
            if key:
                _install(key, backends.settings)
            _drop_frontiers(backends, dump)
            dump.end_restore(backup.manifest.format)
    _build_indexes(backends)
    return backup.manifest


def finish_external_restore(backends: Backends) -> None:
    """Do what is left after other tools have put back the database and the packs."""
    with closing(Dump(open_database(backends.mongo_uri))) as dump:
        _check_nothing_runs(backends, dump)
        _drop_frontiers(backends, dump)
    backends.records.changes.skip_lost_ids()
    _build_indexes(backends)


def _key_to_install(backup: BackupFile, settings: Settings, replace: bool) -> bytes | None:
    sample, key = backup.manifest.encrypted_sample, existing_key(settings)
    if sample is None or (key and opens(key, sample)):
        return None
    if backup.secret_key is None:
        advice = "Set SECRET_KEY to that key, or put it in the home as secret.key"
    elif settings.secret_key:
        advice = "Set SECRET_KEY to the text of secret.key in the backup, which is a ZIP file"
    elif key and not replace:
        advice = f"Add --replace to put the backup's key in the place of {key_file(settings)}"
    else:
        return backup.secret_key
    raise BadInput(
        f"the backup's logins and webhooks are under another key than this one. {advice}. "
        "With --without-key, the rest is restored and they must be entered again"
    )


def _install(key: bytes, settings: Settings) -> None:
    path = key_file(settings)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if path.exists():
            kept = path.rename(f"{path}.{time.time():.0f}")
            logger.info("The key that was here is now %s.", kept)
        write_private(path, key.decode())
    except OSError as error:
        raise Unavailable(f"cannot write {path}: {error.strerror}") from error
    logger.info(
        "The backup's key is now %s.%s",
        path,
        " Other machines need its text as SECRET_KEY." if settings.mongo_uri else "",
    )


def _check_nothing_runs(backends: Backends, dump: Dump) -> None:
    workers = backends.with_frontier(lambda frontier: frontier.overview()).workers
    if workers or dump.is_being_processed():
        who = f"the worker {workers[0].host}:{workers[0].pid}" if workers else "a processor"
        raise Conflict(
            f"{who} is running, so nothing was restored. Stop all workers, crawls, processors and "
            "`serve` first. One that was killed counts as running for LEASE_SECONDS"
        )


def _put_packs(backends: Backends, backup: BackupFile) -> None:
    with ThreadPoolExecutor(_PACKS_AT_ONCE) as pool:
        list(pool.map(lambda key: backends.store.put(key, backup.pack(key)), backup.packs))


def _drop_frontiers(backends: Backends, dump: Dump) -> None:
    """Have the unfinished executions' frontiers built again. The sweep drops all others."""
    executions = dump.unfinished_executions()

    async def drop(frontier: Frontier) -> None:
        for execution in executions:
            await frontier.drop(execution)

    backends.with_frontier(drop)


def _build_indexes(backends: Backends) -> None:
    logger.info("The records are in place. Building the search index.")
    try:
        for crawler in backends.records.crawlers.of_brand(None):
            catch_up_index(backends, crawler.id)
    except Unavailable as error:
        logger.warning("%s. The next search goes on with it.", str(error).rstrip("."))
