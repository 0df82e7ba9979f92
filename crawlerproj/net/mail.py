"""Hands emails to the operator's mail server."""

import contextlib
import smtplib
import ssl
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from email.message import EmailMessage

from crawlerproj.core.model.mail_server import MailServer

_TIMEOUT_S = 10
_LOGIN_NEEDED = 530


@dataclass(frozen=True, slots=True)
class MailFailure:
    # Brands read this, so it quotes nothing that the server said.
    problem: str
    is_final: bool = False


def send_emails(server: MailServer, emails: Sequence[EmailMessage]) -> Iterator[MailFailure | None]:
    """Send the emails over one connection, and yield for each how it failed, or None."""
    done = 0
    try:
        with contextlib.closing(_connected(server)) as connection:
            if server.scheme == "smtp+starttls":
                connection.starttls(context=ssl.create_default_context())
            if server.user:
                connection.login(server.user, server.password)
            for email in emails:
                failure = _send(connection, email)
                done += 1
                yield failure
            connection.quit()
    except OSError as error:
        yield from [MailFailure(f"The mail server {_what_it_did(error)}.")] * (len(emails) - done)


def _connected(server: MailServer) -> smtplib.SMTP:
    # Without a name of our own, smtplib would look this machine up in DNS.
    address = (server.host, server.port, server.sender.partition("@")[2])
    if server.scheme == "smtps":
        return smtplib.SMTP_SSL(*address, timeout=_TIMEOUT_S, context=ssl.create_default_context())
    return smtplib.SMTP(*address, timeout=_TIMEOUT_S)


def _send(connection: smtplib.SMTP, email: EmailMessage) -> MailFailure | None:
    try:
        connection.send_message(email)
    except smtplib.SMTPRecipientsRefused as error:
        what, ((code, _),) = "address", error.recipients.values()
    except smtplib.SMTPDataError as error:
        what, code = "email", error.smtp_code
    else:
        return None
    is_final = code >= 500 and code != _LOGIN_NEEDED
    return MailFailure(f"The mail server refused this {what} (SMTP {code}).", is_final)


def _what_it_did(error: OSError) -> str:
    if isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError):
        return f"gave no answer within {_TIMEOUT_S} s"
    match error:
        case ssl.SSLCertVerificationError():
            return f"has a certificate that was not accepted: {error.verify_message.rstrip('.')}"
        case ssl.SSLError() | smtplib.SMTPNotSupportedError():
            return "does not offer the encryption or login that SMTP_URL asks for"
        case smtplib.SMTPAuthenticationError():
            return f"refused the login in SMTP_URL (SMTP {error.smtp_code})"
        case smtplib.SMTPSenderRefused():
            return f"refused the sender in SMTP_FROM, or wants a login (SMTP {error.smtp_code})"
        case smtplib.SMTPResponseException():
            return f"refused to take emails (SMTP {error.smtp_code})"
        case smtplib.SMTPException():
            return "broke off the exchange"
    return f"could not be reached: {(error.strerror or 'no connection').lower()}"
