"""Opens an incident when its condition first holds, and closes it when the condition is gone."""

import secrets
from datetime import UTC, datetime

from crawlerproj.core.model.alerts import Alert, messages_for
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.processing.alerts.conditions import conditions_of
from crawlerproj.stores.backends import Backends


def update_incidents(backends: Backends, crawler: Crawler) -> None:
    """Bring the incidents up to date, and queue the messages of new ones. Safe to repeat."""
    alerts, now = backends.records.alerts, datetime.now(UTC)
    were_open = alerts.open(crawler.id)
    holding = {(c.kind, c.subject): c for c in conditions_of(backends.records, crawler)}
    for alert in were_open:
        condition = holding.pop((alert.condition.kind, alert.condition.subject), None)
        if condition is None:
            alerts.close(alert.id)
        elif condition != alert.condition:
            alerts.reword(alert.id, condition)
    for condition in holding.values():
        messages = messages_for(crawler.options.alerts, condition.kind, now)
        alerts.add(crawler.id, Alert(secrets.token_hex(6), condition, now, None, messages))
