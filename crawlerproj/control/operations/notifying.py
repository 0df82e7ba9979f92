"""Lists, tests and repeats what a crawler sends to its webhook and its alerts' addresses."""

import logging
import secrets
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from crawlerproj.control.coordinator.starting import private_start_hosts
from crawlerproj.control.operations.conflicts import Conflict
from crawlerproj.core.model.alerts import Alert, AlertKind, Channel, Condition, messages_for
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.delivery import Attempt, WebhookMessage
from crawlerproj.core.model.errors import NotFound
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import Options
from crawlerproj.processing.alerts.outbox import NO_MAIL_SERVER, after_an_attempt, attempted
from crawlerproj.processing.webhooks.feed_messages import message_id
from crawlerproj.processing.webhooks.posting import post, post_and_log
from crawlerproj.stores.backends import Backends

logger = logging.getLogger(__name__)


def deliveries(backends: Backends, crawler: Crawler) -> list[dict[str, object]]:
    """Return the webhook's latest messages, newest first."""
    records = backends.records
    waiting = {message_id(first) for first in records.changes.undelivered(crawler.id, 1)}
    waiting |= {
        alert.webhook_id for alert, _ in records.alerts.waiting(crawler.id, Channel.WEBHOOK)
    }
    return [
        delivery.as_json() | {"will_retry": delivery.id in waiting}
        for delivery in records.webhook_log.newest(crawler.id)
    ]


def try_webhook(backends: Backends, crawler: Crawler, *, is_saved: bool = True) -> Attempt:
    """Post a test event. Only a saved webhook's test is logged, and ends the wait for a retry."""
    _check_has_webhook(crawler)
    message = WebhookMessage(f"test-{secrets.token_hex(4)}", "test", {})
    has_run = backends.records.executions.latest(crawler)
    hosts = () if has_run else private_start_hosts(backends, crawler)
    attempt = post(backends, crawler, message, hosts)
    if is_saved:
        backends.records.webhook_log.note(crawler.id, message, attempt)
        if attempt.succeeded:
            retry_now(backends, crawler)
    return attempt


def send_again(backends: Backends, crawler: Crawler, delivery: str) -> Attempt:
    """Post a logged message to the webhook as it is saved now, with a new time and signature."""
    records = backends.records
    _check_has_webhook(crawler)
    if (message := records.webhook_log.message(crawler.id, delivery)) is None:
        raise NotFound(f"no message {delivery!r:.80} is kept; it may be too old or too large")
    if (attempt := post_and_log(backends, crawler, message)).succeeded:
        # If the message was waiting for a retry, it must not be sent once more.
        if message.entries:
            records.changes.delivered(crawler.id, message.entries[-1])
        for alert, waiting in records.alerts.waiting(crawler.id, Channel.WEBHOOK):
            if alert.webhook_id == delivery:
                records.alerts.save_message(alert.id, after_an_attempt(waiting, None))
        retry_now(backends, crawler)
    return attempt


def retry_now(backends: Backends, crawler: Crawler) -> None:
    backends.records.deliveries.end_cooldown(crawler.id)
    backends.records.alerts.end_waits(crawler.id)


def _check_has_webhook(crawler: Crawler) -> None:
    if crawler.options.webhook is None:
        raise Conflict(f"{crawler.name} has no webhook")


def send_test_alert(backends: Backends, crawler: Crawler) -> list[dict[str, object]]:
    """Try once to alert each saved recipient, and return what became of each message."""
    now, text = datetime.now(UTC), "Alerts reach you. Nothing is wrong, and nothing needs doing."
    if not (messages := messages_for(crawler.options.alerts, AlertKind.TEST, now)):
        raise Conflict(f"{crawler.name} has nobody to alert: give it an address or a webhook first")
    condition = Condition(AlertKind.TEST, "", text, f"crawlers/{crawler.name}/settings/alerts")
    alert = Alert(secrets.token_hex(6), condition, now, now, messages)
    tried = [each for _, each in attempted(backends, crawler, [(alert, m) for m in messages])]
    if any(message.sent_at for message in tried):
        retry_now(backends, crawler)
    return [replace(message, due_at=None).as_json() for message in tried]


def warn_if_no_mail_server(settings: Settings, options: Iterable[Options]) -> None:
    if not settings.smtp_url and any(each.alerts and each.alerts.emails for each in options):
        logger.warning("Alerts by email are asked for. %s", NO_MAIL_SERVER)
