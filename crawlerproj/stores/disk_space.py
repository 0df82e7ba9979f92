"""Tells when a disk is full, in words that name it."""

import shutil
from contextlib import suppress
from pathlib import Path

from crawlerproj.core.model.errors import DiskFull, Store

# MongoDB aborts when a write fails, so it is given nothing new once so little is left.
DATABASE_RESERVE = 64_000_000
_STORE_OF_SETTING = {"CRAWLERPROJ_HOME": Store.HOME, "CONTENT_STORE": Store.CONTENT}


def check_free(what: str, store: Store, free: int, needed: int) -> None:
    if free < needed:
        sizes = f"{free // 10**6} MB free, {needed // 10**6} MB needed"
        raise DiskFull(f"the disk of {what} is full: {sizes}", store)


def check_folder(folder: Path, setting: str, needed: int = 1_000_000) -> None:
    with suppress(OSError):  # Whoever uses the folder reports what else is wrong with it.
        if (usage := shutil.disk_usage(folder)).total:
            store = _STORE_OF_SETTING.get(setting, Store.OTHER)
            check_free(f"{folder} ({setting})", store, usage.free, needed)
