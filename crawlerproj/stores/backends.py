"""Opens the stores that the settings name, importing each client on first use."""

from __future__ import annotations

import asyncio
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import (
    BadInput,
    CrawlerprojError,
    DiskFull,
    NotFound,
    Store,
)
from crawlerproj.core.model.operator_settings import Settings, full_path
from crawlerproj.core.model.page import BodyLocation
from crawlerproj.core.model.redis_address import RedisAddress
from crawlerproj.stores.disk_space import DATABASE_RESERVE, check_folder, check_free
from crawlerproj.stores.local.local_servers import local_servers
from crawlerproj.stores.records.content_store import ContentStore, FolderStore
from crawlerproj.stores.records.mongo_records import Records

if TYPE_CHECKING:
    from crawlerproj.stores.frontier.redis_frontier import Frontier
    from crawlerproj.stores.search import SearchIndex

Result = TypeVar("Result")
_ASK_FOR_ROOM_EVERY_S = 2


class Backends:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._local_redis, self._local_mongo = local_servers(settings.home)
        self._has_room_until = 0.0

    @property
    def mongo_uri(self) -> str:
        return self.settings.mongo_uri or self._local_mongo.start()

    @cached_property
    def records(self) -> Records:
        return Records(self.mongo_uri, self.settings)

    @cached_property
    def redis(self) -> RedisAddress:
        from crawlerproj.stores.frontier.redis_connection import check_redis

        address = self.settings.redis or RedisAddress(self._local_redis.start())
        check_redis(address)
        return address

    @cached_property
    def store(self) -> ContentStore:
        where = self.settings.content_store
        if where is None:
            return FolderStore(self.settings.home / "content")
        if where.lower().startswith("s3://"):
            from crawlerproj.stores.records.s3 import S3Store

            return S3Store(where)
        if "://" in where:
            raise BadInput("CONTENT_STORE must be s3://bucket/prefix or the path of a folder")
        return FolderStore(full_path(where))

    @cached_property
    def index(self) -> SearchIndex:
        from crawlerproj.stores.search import open_index

        return open_index(self.settings.search_url, self.settings.home / "search")

    def forget_crawler(self, crawler: str) -> None:
        """Delete a crawler's records and its search index. Safe to repeat."""
        self.index.drop(crawler)
        self.records.delete_data(crawler)

    def check(self, *, with_redis: bool = True) -> None:
        """Open every store.

        Stores that the user configured come first, so that a mistake in their settings starts no
        local server.
        """
        steps: list[tuple[object, Callable[[], object]]] = [
            (self.settings.content_store, lambda: self.store.check()),
            (self.settings.search_url, lambda: self.settings.search_url and self.index),
            (self.settings.redis, lambda: with_redis and self.redis),
            (self.settings.mongo_uri, lambda: self.records),
        ]
        for _, step in sorted(steps, key=lambda entry: entry[0] is None):
            step()

    def check_store_is_the_same(self, crawler: Crawler) -> None:
        """Raise if the content store lacks the crawler's packs.

        Otherwise a run would call pages unchanged whose bodies nobody can read.
        """
        if pack := self.records.bodies.any_pack(crawler.id):
            try:
                self.store.read(BodyLocation(pack, 0, 1))
            except NotFound as error:
                raise CrawlerprojError(
                    f"{error}, which {crawler.name} stored earlier. Set CONTENT_STORE back, copy "
                    "the packs over, or delete the crawler to start afresh."
                ) from error

    def check_room(self) -> None:
        """Raise DiskFull if MongoDB must not be given more pages or texts."""
        if not self.settings.mongo_uri:
            check_folder(self.settings.home, "CRAWLERPROJ_HOME", DATABASE_RESERVE)
        elif time.monotonic() > self._has_room_until:
            if space := self.records.disk_space():
                check_free("MongoDB (MONGO_URI)", Store.MONGODB, space[0], DATABASE_RESERVE)
            self._has_room_until = time.monotonic() + _ASK_FOR_ROOM_EVERY_S

    def full_disks(self) -> Iterator[DiskFull]:
        """Look at this machine's disks, and then at MongoDB's."""
        settings = self.settings
        folders = {"CRAWLERPROJ_HOME": settings.home} if settings.mongo_uri else {}
        if settings.content_store and "://" not in settings.content_store:
            folders["CONTENT_STORE"] = full_path(settings.content_store)
        with suppress(OSError):
            folders["TMPDIR"] = Path(tempfile.gettempdir())
        checks: list[Callable[[], None]] = [partial(check_folder, f, s) for s, f in folders.items()]
        for check in [*checks, self.check_room]:
            try:
                check()
            except DiskFull as full:
                yield full

    def open_frontier(self) -> Frontier:
        """Return a frontier client for the running event loop. The caller closes it."""
        from crawlerproj.stores.frontier.redis_connection import open_frontier

        return open_frontier(self.redis)

    def with_frontier(self, action: Callable[[Frontier], Awaitable[Result]]) -> Result:
        """Run one action on the frontier, from code that has no event loop."""
        frontier = self.open_frontier()

        async def act() -> Result:
            try:
                return await action(frontier)
            finally:
                await frontier.close()

        return asyncio.run(act())

    def revive(self) -> None:
        """Restart the local servers that have died. Raise DiskFull if that may be their trouble."""
        if not self.settings.redis:
            self._local_redis.revive()
        if not self.settings.mongo_uri:
            self._local_mongo.revive()
            self.check_room()
        elif not self.settings.redis:
            check_folder(self.settings.home, "CRAWLERPROJ_HOME")

    def close(self) -> None:
        if "index" in vars(self):
            self.index.close()
            del self.index
        if "records" in vars(self):
            self.records.close()
            del self.records
