"""Makes webhook messages of the entries of a crawler's feed."""

from itertools import takewhile

from crawlerproj.core.model.change import Change
from crawlerproj.core.model.delivery import WebhookMessage
from crawlerproj.stores.records.mongo_records import Records

_EXECUTION_ENDED = "execution_ended"


def event_of(change: Change) -> str:
    if change.entity:
        return "entity_changes"
    return "changes" if change.url else _EXECUTION_ENDED


def first_group(pending: list[Change]) -> list[Change]:
    """Return the leading entries that go into one message."""
    if (event := event_of(pending[0])) == _EXECUTION_ENDED:
        return pending[:1]
    return list(takewhile(lambda change: event_of(change) == event, pending))


def message_id(first: Change) -> str:
    return f"feed-{first.id}"


def message_of(records: Records, changes: list[Change]) -> WebhookMessage:
    content: dict[str, object]
    if (event := event_of(changes[0])) == _EXECUTION_ENDED:
        execution = records.executions.get(changes[0].execution)
        content = {"summary": execution and records.summary(execution).as_json()}
    else:
        content = {"changes": [change.as_json() for change in changes]}
    return WebhookMessage(message_id(changes[0]), event, content, tuple(c.id for c in changes))
