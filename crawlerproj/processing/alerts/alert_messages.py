"""Writes an alert as an email, and as a webhook's message."""

import hashlib
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime

from crawlerproj.core.model.alerts import Alert, AlertKind
from crawlerproj.core.model.crawler import DEFAULT_BRAND, Crawler
from crawlerproj.core.model.delivery import WebhookMessage
from crawlerproj.core.model.mail_server import MailServer
from crawlerproj.core.model.operator_settings import Settings

_LONGEST_LINE = 998


def link_to(path: str, crawler: Crawler, settings: Settings) -> str:
    """Return a screen's URL, or without CONSOLE_URL only what follows the console's address."""
    brand = f"?brand={crawler.brand}" * (crawler.brand != DEFAULT_BRAND)
    return f"{(settings.console_url or '').rstrip('/')}/#/{path}{brand}"


def as_webhook_message(alert: Alert, crawler: Crawler, settings: Settings) -> WebhookMessage:
    shown = {key: value for key, value in alert.as_json().items() if key != "messages"}
    shown["link"] = settings.console_url and link_to(alert.condition.path, crawler, settings)
    return WebhookMessage(alert.webhook_id, "alert", {"alert": shown})


def as_email(
    alert: Alert, to: str, crawler: Crawler, settings: Settings, server: MailServer
) -> EmailMessage:
    """Crawled text goes only into the body, which is plain text."""
    email, body = EmailMessage(SMTP), _body(alert, crawler, settings)
    email["From"] = Address(server.sender_name, addr_spec=server.sender)
    email["To"] = to
    email["Subject"] = f"{crawler.name}: {alert.condition.title}"
    email["Date"] = format_datetime(alert.opened_at)
    # A repeat after a crash has the same id, by which mailboxes drop it.
    digest = hashlib.sha256(f"{crawler.id} {alert.id} {to}".encode()).hexdigest()[:32]
    email["Message-ID"] = f"<{digest}@{server.sender.partition('@')[2]}>"
    email["Auto-Submitted"] = "auto-generated"
    is_plain = body.isascii() and len(body) <= _LONGEST_LINE
    email.set_content(body, cte="7bit" if is_plain else "quoted-printable")
    return email


def _body(alert: Alert, crawler: Crawler, settings: Settings) -> str:
    condition = alert.condition
    where = "in the console" if settings.console_url else "by adding this to the console's address"
    paragraphs = [
        condition.text,
        f"Open it {where}:\n{link_to(condition.path, crawler, settings)}",
    ]
    if condition.kind not in (AlertKind.CHANGES, AlertKind.TEST):
        over = "This email was delayed, and the problem has gone since."
        paragraphs.append(over if alert.closed_at else "No reminder follows while this lasts.")
    paragraphs.append(
        f"You get this because the crawler {crawler.name} of the brand {crawler.brand} has your "
        "address under Settings, Alerts."
    )
    return "\n\n".join(paragraphs)
