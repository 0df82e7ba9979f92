"""The entity guard's holds and the owner's requests, which lie in the processor's state."""

import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple, Self

from crawlerproj.core.model.hold import Hold, Subject
from crawlerproj.stores.records.database import Database, Document, reports_outages


class Decision(NamedTuple):
    applies: bool  # Otherwise the old values are kept.
    hold: str | None  # None stands for all that is held.
    serial: int  # What a later execution finds was not decided on.

    def covers(self, subject: Subject, serial: int) -> bool:
        is_meant = self.hold == subject.id if self.hold else not subject.is_kept
        return is_meant and serial <= self.serial


@dataclass(frozen=True, slots=True)
class GuardState:
    holds: list[Hold]
    held: int  # So many entities wait for a decision.
    # These losses were applied since the last full execution. They count toward the share, or else
    # fast passes could erase everything a few at a time.
    lately: Counter[Subject]
    lately_since: datetime
    max_loss: float | None = None  # The holds were judged by this share.

    @classmethod
    def of(cls, state: Document) -> Self:
        holds, held, lately, *rest = state.get("guard") or ([], 0, [], datetime.now(UTC))
        counts = Counter({Subject(*subject): count for subject, count in lately})
        return cls([Hold(*hold) for hold in holds], held, counts, *rest)

    def counting_anew(self, now: datetime) -> Self:
        """Forget the losses so far, except where they are the reason for a hold."""
        lately = +Counter({hold.subject: self.lately[hold.subject] for hold in self.holds})
        return replace(self, lately=lately, lately_since=now)

    def as_state(self) -> Document:
        holds = [astuple(hold) for hold in self.holds]
        lately = list(self.lately.items())
        return {"guard": [holds, self.held, lately, self.lately_since, self.max_loss]}


def decisions_in(requests: Sequence[Document]) -> list[Decision]:
    return [Decision(*each["decision"]) for each in requests if each["decision"]]


class Holds:
    def __init__(self, database: Database) -> None:
        self._processing = database.processing

    @reports_outages
    def of_crawler(self, crawler: str) -> tuple[list[Hold], list[Decision]]:
        """Return the holds, and the decisions that the processor has not carried out yet."""
        state = self._processing.find_one({"_id": crawler}, ["guard", "requests"]) or {}
        return GuardState.of(state).holds, decisions_in(state.get("requests", []))

    @reports_outages
    def request(self, crawler: str, decision: Decision | None = None) -> None:
        """Have the processor look at the crawler's options and judge its losses again."""
        request = {"id": secrets.token_hex(6), "decision": decision}
        change = {"$push": {"requests": {"$each": [request], "$slice": -1000}}}
        self._processing.update_one({"_id": crawler}, change)

    @reports_outages
    def crawlers_with_requests(self) -> list[str]:
        return self._processing.distinct("_id", {"requests.id": {"$gt": ""}})

    @reports_outages
    def has_requests(self, crawler: str) -> bool:
        return bool(self._processing.count_documents({"_id": crawler, "requests.id": {"$gt": ""}}))

    @reports_outages
    def drop_requests(self, crawler: str, done: Sequence[Document]) -> None:
        pulled = {"requests": {"id": {"$in": [each["id"] for each in done]}}}
        self._processing.update_one({"_id": crawler}, {"$pull": pulled})
