"""Stores a crawler's alerts. Each holds its own messages, so one write opens and queues it."""

from dataclasses import asdict
from datetime import UTC, datetime

from crawlerproj.core.model.alerts import Alert, AlertKind, AlertMessage, Channel, Condition
from crawlerproj.stores.records.database import Database, Document, insert_once, reports_outages

MOST_PAST_ALERTS = 100


class AlertStore:
    def __init__(self, database: Database) -> None:
        self._alerts = database.alerts

    @reports_outages
    def add(self, crawler: str, alert: Alert) -> None:
        """Add the alert, unless its id is taken or its condition has an open incident."""
        kind, subject = alert.condition.kind, alert.condition.subject
        document = {
            "_id": alert.id,
            "crawler": crawler,
            **asdict(alert.condition),
            "opened_at": alert.opened_at,
            "closed_at": alert.closed_at,
            "messages": list(map(asdict, alert.messages)),
            **({} if alert.closed_at else {"open_as": f"{crawler} {kind} {subject}"}),
        }
        insert_once(self._alerts, [document])
        # Each kind has its own bound, so that frequent changes push out no incident.
        past = self._alerts.find({"crawler": crawler, "kind": kind, "closed_at": {"$ne": None}}, [])
        if ids := [old["_id"] for old in past.sort("opened_at", -1).skip(MOST_PAST_ALERTS)]:
            self._alerts.delete_many({"_id": {"$in": ids}})

    @reports_outages
    def reword(self, alert: str, condition: Condition) -> None:
        self._alerts.update_one({"_id": alert}, {"$set": asdict(condition)})

    @reports_outages
    def close(self, alert: str) -> None:
        change = {"$set": {"closed_at": datetime.now(UTC)}, "$unset": {"open_as": ""}}
        self._alerts.update_one({"_id": alert, "closed_at": None}, change)

    def open(self, crawler: str) -> list[Alert]:
        return self._newest({"crawler": crawler, "closed_at": None})

    def all(self, crawler: str) -> list[Alert]:
        """Return the open incidents and then the past alerts, both newest first."""
        return sorted(self._newest({"crawler": crawler}), key=lambda alert: bool(alert.closed_at))

    def latest(self, crawler: str, kind: AlertKind) -> Alert | None:
        return next(iter(self._newest({"crawler": crawler, "kind": kind}, most=1)), None)

    @reports_outages
    def due(self) -> set[tuple[str, Channel]]:
        """Return each crawler and channel that has a message to send now."""
        is_due = {"messages.due_at": {"$lte": datetime.now(UTC)}}
        grouping = {"_id": {"crawler": "$crawler", "channel": "$messages.channel"}}
        groups = self._alerts.aggregate(
            [{"$match": is_due}, {"$unwind": "$messages"}, {"$match": is_due}, {"$group": grouping}]
        )
        return {(group["_id"]["crawler"], Channel(group["_id"]["channel"])) for group in groups}

    def waiting(self, crawler: str, channel: Channel) -> list[tuple[Alert, AlertMessage]]:
        """Return the messages that are still to be sent, oldest first."""
        alerts = self._newest({"crawler": crawler, "messages.due_at": {"$type": "date"}})
        pairs = ((alert, message) for alert in reversed(alerts) for message in alert.messages)
        return [pair for pair in pairs if pair[1].due_at and pair[1].channel is channel]

    @reports_outages
    def save_message(self, alert: str, message: AlertMessage) -> None:
        """Replace the alert's message to the same recipient, unless that one has been sent."""
        which = {"_id": alert, "messages": {"$elemMatch": {"to": message.to, "sent_at": None}}}
        self._alerts.update_one(which, {"$set": {"messages.$": asdict(message)}})

    @reports_outages
    def end_waits(self, crawler: str) -> None:
        """Make all waiting messages due now."""
        now = datetime.now(UTC)
        self._alerts.update_many(
            {"crawler": crawler, "messages.due_at": {"$gt": now}},
            {"$set": {"messages.$[later].due_at": now}},
            array_filters=[{"later.due_at": {"$gt": now}}],
        )

    @reports_outages
    def delete_all(self, crawler: str) -> None:
        self._alerts.delete_many({"crawler": crawler})

    @reports_outages
    def _newest(self, query: Document, most: int = 0) -> list[Alert]:
        return list(map(_decode, self._alerts.find(query).sort("opened_at", -1).limit(most)))


def _decode(alert: Document) -> Alert:
    return Alert(
        alert["_id"],
        Condition(AlertKind(alert["kind"]), alert["subject"], alert["text"], alert["path"]),
        alert["opened_at"],
        alert["closed_at"],
        tuple(AlertMessage(**m | {"channel": Channel(m["channel"])}) for m in alert["messages"]),
    )
