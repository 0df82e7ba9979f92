"""Sends the alerts' waiting messages, each at least once."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from crawlerproj.core.model.alerts import Alert, AlertMessage, Channel, messages_for
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.policy.retry_rules import retry_wait_s
from crawlerproj.processing.claim_keeper import claimed
from crawlerproj.processing.webhooks.posting import post_and_log
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.database import owned_id

NO_MAIL_SERVER = "No email can be sent until the operator sets a mail server (SMTP_URL)."
_MOST_EMAILS_A_DAY = 2000
DAY_S = 86_400
_MESSAGES_PER_CLAIM = 20
Outgoing = tuple[Alert, AlertMessage]


def send_alerts(backends: Backends, crawler_id: str, channel: Channel) -> str | None:
    """Send the crawler's due messages of one channel. Return the cause of a failure."""
    records, problem = backends.records, None
    if (crawler := records.crawlers.with_id(crawler_id)) is None:
        records.alerts.delete_all(crawler_id)
        return None
    job = owned_id(crawler_id, channel)
    with claimed(records.deliveries, job, backends.settings.lease_seconds) as claim:
        due = _due(backends, crawler, channel) if claim else []
        for alert, message in attempted(backends, crawler, due):
            records.alerts.save_message(alert.id, message)
            problem = message.problem or problem
    return problem and f"An alert of {crawler.name} was not sent. {problem.rstrip('.')}"


def _due(backends: Backends, crawler: Crawler, channel: Channel) -> list[Outgoing]:
    """Return the messages to send now, and give up those whose recipient has been removed."""
    alerts, now, due = backends.records.alerts, datetime.now(UTC), []
    for alert, message in alerts.waiting(crawler.id, channel):
        wanted = messages_for(crawler.options.alerts, alert.condition.kind, now)
        if all(other.to != message.to for other in wanted):
            problem = "It was turned off in the settings before it could be sent."
            alerts.save_message(alert.id, replace(message, due_at=None, problem=problem))
        elif message.due_at and message.due_at <= now:
            due.append((alert, message))
    return due[:_MESSAGES_PER_CLAIM]


def attempted(backends: Backends, crawler: Crawler, due: Sequence[Outgoing]) -> Iterator[Outgoing]:
    """Try each message once, and yield it as it stands afterwards."""
    if emails := [each for each in due if each[1].channel is Channel.EMAIL]:
        yield from _emailed(backends, crawler, emails)
    if posts := [each for each in due if each[1].channel is Channel.WEBHOOK]:
        yield from _posted(backends, crawler, posts)


def _posted(backends: Backends, crawler: Crawler, due: list[Outgoing]) -> Iterator[Outgoing]:
    from crawlerproj.processing.alerts.alert_messages import as_webhook_message

    attempt = None
    for alert, message in due:
        # A receiver that does not answer would cost the full wait for each message.
        if attempt is None or attempt.status:
            content = as_webhook_message(alert, crawler, backends.settings)
            attempt = post_and_log(backends, crawler, content)
        problem = None if attempt.succeeded else attempt.sentence
        yield alert, after_an_attempt(message, problem, least_wait_s=attempt.retry_after_s)


def _emailed(backends: Backends, crawler: Crawler, due: list[Outgoing]) -> Iterator[Outgoing]:
    from crawlerproj.net.mail import send_emails  # Most crawlers send no email.
    from crawlerproj.processing.alerts.alert_messages import as_email

    settings, calls, account = backends.settings, backends.records.calls, f"{crawler.brand} emails"
    if (server := settings.mail_server) is None:
        yield from ((alert, after_an_attempt(message, NO_MAIL_SERVER)) for alert, message in due)
        return
    sent, left_s = calls.count(account, 0, window_s=DAY_S)
    if crawler.api_made and sent >= _MOST_EMAILS_A_DAY:
        problem = f"Your brand has used up its {_MOST_EMAILS_A_DAY:,} emails a day."
        yield from ((a, after_an_attempt(m, problem, least_wait_s=left_s)) for a, m in due)
        return
    emails = [as_email(alert, message.to, crawler, settings, server) for alert, message in due]
    for (alert, message), failure in zip(due, send_emails(server, emails), strict=True):
        message = after_an_attempt(message, failure.problem if failure else None)
        yield alert, replace(message, due_at=None) if failure and failure.is_final else message
        calls.count(account, int(not failure), window_s=DAY_S)


def after_an_attempt(
    message: AlertMessage, problem: str | None, *, least_wait_s: float = 0
) -> AlertMessage:
    now, message = datetime.now(UTC), replace(message, attempts=message.attempts + 1)
    if problem is None:
        return replace(message, due_at=None, sent_at=now, problem=None)
    wait_s = max(retry_wait_s(message.attempts, jitter=random.random()), least_wait_s)
    return replace(message, due_at=now + timedelta(seconds=wait_s), problem=problem)
