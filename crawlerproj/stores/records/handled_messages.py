"""Remembers the start-URL messages that were handled, since a failover may bring them back."""

from collections.abc import Collection
from datetime import UTC, datetime

from crawlerproj.stores.records.database import Database, insert_once, reports_outages

_KEPT_S = 86_400


class HandledMessages:
    def __init__(self, database: Database) -> None:
        self._messages = database.handled_messages
        self._has_index = False

    @reports_outages
    def among(self, ids: Collection[str]) -> set[str]:
        return {found["_id"] for found in self._messages.find({"_id": {"$in": list(ids)}}, [])}

    @reports_outages
    def add(self, ids: Collection[str]) -> None:
        if not self._has_index:
            self._messages.create_index("at", expireAfterSeconds=_KEPT_S)
            self._has_index = True
        now = datetime.now(UTC)
        insert_once(self._messages, [{"_id": message, "at": now} for message in ids])
