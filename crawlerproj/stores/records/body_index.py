"""Records which packs exist, and where in them each distinct body of a crawler lies."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from crawlerproj.core.model.page import BodyLocation
from crawlerproj.stores.records.database import (
    Database,
    insert_once,
    owned_among,
    owned_by,
    owned_id,
    reports_outages,
)
from crawlerproj.stores.records.page_documents import as_document

CrawlerHash = tuple[str, str]


class StoredPack(NamedTuple):
    key: str
    crawler: str
    execution: str
    size: int


class PackAge(NamedTuple):
    key: str
    stored_at: datetime
    unused_since: datetime | None
    execution: str
    size: int


class Bodies:
    def __init__(self, database: Database) -> None:
        self._bodies = database.bodies
        self._packs = database.packs

    @cached_property
    @reports_outages
    def database_tag(self) -> str:
        """Return what tells this database from its copies. MongoDB gives each collection a UUID."""
        (meta,) = self._packs.database.list_collections(filter={"name": "meta"})
        return bytes(meta["info"]["uuid"]).hex()[:8]

    @reports_outages
    def find(self, wanted: Collection[CrawlerHash]) -> dict[CrawlerHash, BodyLocation]:
        ids = {owned_id(*pair): pair for pair in wanted}
        found = self._bodies.find({"_id": {"$in": list(ids)}}) if ids else ()
        return {ids[body.pop("_id")]: BodyLocation(**body) for body in found}

    @reports_outages
    def add(
        self,
        packs: Sequence[StoredPack],
        bodies: Mapping[CrawlerHash, BodyLocation],
        at: datetime | None = None,
    ) -> None:
        """Record packs and their bodies. Call this only once the packs are in the content store."""
        now = at or datetime.now(UTC)
        insert_once(
            self._packs,
            [
                {
                    "_id": owned_id(crawler, key),
                    "key": key,
                    "execution": execution,
                    "size": size,
                    "at": now,
                }
                for key, crawler, execution, size in packs
            ],
        )
        insert_once(
            self._bodies,
            [{"_id": owned_id(*pair), **as_document(at)} for pair, at in bodies.items()],
        )

    @reports_outages
    def stored_bytes(self, execution: str) -> int:
        return sum(pack["size"] for pack in self._packs.find({"execution": execution}, ["size"]))

    @reports_outages
    def any_pack(self, crawler: str) -> str | None:
        query = owned_by(crawler) | {"unused_since": None}
        pack = self._packs.find_one(query, sort=[("_id", -1)])
        return str(pack["key"]) if pack else None

    @reports_outages
    def packs_of(self, crawler: str) -> list[PackAge]:
        found = self._packs.find(owned_by(crawler))
        return [
            PackAge(p["key"], p["at"], p.get("unused_since"), p["execution"], p["size"])
            for p in found
        ]

    @reports_outages
    def recorded_among(self, crawler: str, keys: Collection[str]) -> set[str]:
        found = (self._packs.find({"_id": ids}, ["key"]) for ids in owned_among(crawler, keys))
        return {pack["key"] for packs in found for pack in packs}

    @reports_outages
    def mark_unused(self, crawler: str, key: str, since: datetime | None) -> None:
        """Mark a pack as unused since a time, or as used again if `since` is None.

        An unused pack's bodies leave the index, so that no new page can point into it.
        """
        if since:
            self._bodies.delete_many(owned_by(crawler) | {"pack": key})
        self._packs.update_one({"_id": owned_id(crawler, key)}, {"$set": {"unused_since": since}})

    @reports_outages
    def forget_pack(self, crawler: str, key: str) -> None:
        self._packs.delete_one({"_id": owned_id(crawler, key)})

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._bodies.delete_many(owned_by(crawler))
        self._packs.delete_many(owned_by(crawler))
