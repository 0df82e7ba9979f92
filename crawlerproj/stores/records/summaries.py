"""Stores the summaries of large crawlers. Each is a header and named parts, written as a whole."""

import secrets
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import bson
from pymongo.collection import Collection as MongoCollection

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.stores.records.claims import Claims
from crawlerproj.stores.records.database import (
    Database,
    Document,
    owned_among,
    owned_by,
    owned_id,
    reports_outages,
)

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_LAYOUT = 1  # Raise it when any summary's parts change, so that older ones are made anew.
_PIECE_BYTES = 4_000_000
_PIECES_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class StoredSummary:
    facts: Document = field(compare=False)  # What it was made from, and its small figures.
    _summaries: MongoCollection[Document] = field(compare=False)
    _build: str

    @reports_outages
    def parts(self, names: Collection[str]) -> dict[str, Any]:
        """Return the values of those of the parts that exist."""
        pieces: defaultdict[str, list[bytes]] = defaultdict(list)
        for ids in owned_among(self._build, [f"{name} 0" for name in names]):
            for first in self._summaries.find({"_id": ids}):
                rest = [f"{self._build} {first['name']} {n}" for n in range(1, first["pieces"])]
                for piece in [first, *map(self._summaries.find_one, rest)]:
                    pieces[first["name"]].append(_present(piece)["data"])
        return {
            name: bson.decode(zstd.decompress(b"".join(data)))["value"]
            for name, data in pieces.items()
        }

    def part(self, name: str) -> Any:
        return _present(self.parts([name]) or None)[name]


class Summaries:
    def __init__(self, database: Database) -> None:
        self._summaries, self._claims = database.summaries, database.summarizing
        self.claims = Claims(database.summarizing)

    @reports_outages
    def find(self, crawler: str, kind: str) -> StoredSummary | None:
        """Return the latest summary, unless it is not whole, as a restored one may not be."""
        header = self._summaries.find_one({"_id": owned_id(crawler, kind), "layout": _LAYOUT})
        if header and self._summaries.count_documents(owned_by(header["build"])) == header["count"]:
            return StoredSummary(header["facts"], self._summaries, header["build"])
        return None

    @reports_outages
    def save(
        self, crawler: str, kind: str, facts: Document, parts: Iterable[tuple[str, object]] = ()
    ) -> None:
        """Replace the summary. The last one's parts stay until the next, for its readers."""
        name = owned_id(crawler, kind)
        last = self._summaries.find_one({"_id": name}) or {}
        self._summaries.delete_many(owned_by(name) | {"build": {"$ne": last.get("build")}})
        build, count = owned_id(name, secrets.token_hex(6)), 0
        pieces = (piece for part in parts for piece in _pieces(build, *part))
        while some := list(islice(pieces, _PIECES_AT_ONCE)):
            count += len(self._summaries.insert_many(some).inserted_ids)
        header = {"layout": _LAYOUT, "build": build, "count": count, "facts": facts}
        self._summaries.replace_one({"_id": name}, header, upsert=True)

    @reports_outages
    def request(self, crawler: str) -> None:
        """Ask a processor to bring the crawler's summaries up to date."""
        change = {"$set": {"requested": True}, "$setOnInsert": {"until": datetime.now(UTC)}}
        self._claims.update_one({"_id": crawler}, change, upsert=True)

    def due(self) -> list[str]:
        return self.claims.free_among(self.claims.flagged("requested"))

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._summaries.delete_many(owned_by(crawler))
        self.claims.delete(crawler)


def _pieces(build: str, name: str, value: object) -> Iterable[Document]:
    data = zstd.compress(bson.encode({"value": value}))
    starts = range(0, len(data), _PIECE_BYTES)
    for number, start in enumerate(starts):
        piece = {"name": name, "pieces": len(starts), "data": data[start : start + _PIECE_BYTES]}
        yield {"_id": f"{build} {name} {number}", "build": build, **piece}


def _present(found: Document | None) -> Document:
    if found is None:
        raise Unavailable("the crawler's summary was replaced while it was read; try again")
    return found
