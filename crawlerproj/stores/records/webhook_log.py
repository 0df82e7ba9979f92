"""Keeps a crawler's latest webhook messages, so that they can be listed and sent again."""

import json
import zlib
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

from crawlerproj.core.model.delivery import Attempt, Delivery, Result, WebhookMessage
from crawlerproj.stores.records.database import (
    Database,
    Document,
    owned_by,
    owned_id,
    reports_outages,
)

MOST_DELIVERIES = 200
_KEPT = timedelta(days=30)
_MOST_CONTENT_BYTES = 1_000_000


class WebhookLog:
    def __init__(self, database: Database) -> None:
        self._log = database.webhook_log

    @reports_outages
    def note(self, crawler: str, message: WebhookMessage, attempt: Attempt) -> None:
        """Add the attempt to its message's row. A new row pushes the oldest one out."""
        content, now = zlib.compress(json.dumps(message.content).encode()), datetime.now(UTC)
        fields = {
            "event": message.event,
            "entries": message.entries,
            "content": content if len(content) <= _MOST_CONTENT_BYTES else None,
            "last": asdict(attempt),
            "at": now,
            "expires_at": now + _KEPT,
        }
        change = {"$set": fields, "$inc": {"attempts": 1}}
        which = {"_id": owned_id(crawler, message.id)}
        if self._log.update_one(which, change, upsert=True).upserted_id:
            old = self._log.find(owned_by(crawler), ["_id"]).sort("at", -1).skip(MOST_DELIVERIES)
            if ids := [row["_id"] for row in old]:
                self._log.delete_many({"_id": {"$in": ids}})

    @reports_outages
    def newest(self, crawler: str) -> list[Delivery]:
        return list(map(_decode, self._log.find(owned_by(crawler), {"content": 0}).sort("at", -1)))

    @reports_outages
    def message(self, crawler: str, id: str) -> WebhookMessage | None:
        """Return None if the message has expired, or was too large to keep."""
        row = self._log.find_one({"_id": owned_id(crawler, id)})
        if not (row and row["content"]):
            return None
        content = json.loads(zlib.decompress(row["content"]))
        return WebhookMessage(id, row["event"], content, tuple(row["entries"]))

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._log.delete_many(owned_by(crawler))


def _decode(row: Document) -> Delivery:
    last = Attempt(**row["last"] | {"result": Result(row["last"]["result"])})
    id = row["_id"].partition(" ")[2]
    return Delivery(id, row["event"], len(row["entries"]), row["attempts"], row["at"], last)
