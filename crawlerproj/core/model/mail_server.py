"""The operator's mail server, as SMTP_URL and SMTP_FROM name it."""

from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

from crawlerproj.core.model.alert_options import is_email

_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True, slots=True)
class MailServer:
    scheme: str
    host: str
    port: int
    user: str
    password: str = field(repr=False)
    sender_name: str
    sender: str

    @classmethod
    def named_by(cls, url: str, sender: str) -> Self:
        """Raise ValueError for a mistake, without quoting the URL."""
        try:
            parts = urlsplit(url)
            host, port = parts.hostname or "", parts.port or _PORTS[parts.scheme]
            is_bare = parts.path in ("", "/") and not (parts.query or parts.fragment)
            is_valid = parts.scheme in _PORTS and host.encode("idna") and is_bare
        except (ValueError, KeyError):
            is_valid = False
        if not is_valid:
            raise ValueError(
                "SMTP_URL must be smtp://, smtp+starttls:// or smtps://, and then host:port or "
                "user:password@host:port, with special characters percent-encoded"
            )
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        if bool(user) != bool(password) or not (user + password).isascii():
            raise ValueError("SMTP_URL needs both a user and a password, in ASCII, or neither")
        if user and parts.scheme == "smtp" and host not in _THIS_MACHINE:
            raise ValueError("SMTP_URL has a password, so it must be smtp+starttls:// or smtps://")
        name, _, address = sender.strip().removesuffix(">").rpartition("<")
        if not (is_email(address) and name.isprintable()):
            raise ValueError(
                "SMTP_URL needs SMTP_FROM, such as alerts@example.com or Name <alerts@example.com>"
            )
        return cls(parts.scheme, host, port, user, password, name.strip(' "'), address)
