"""robots.txt by RFC 9309, and the directives of robots meta tags and X-Robots-Tag."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass

from protego import Protego

from crawlerproj import __version__

TOKEN = "crawlerproj"
MOST_ROBOTS_BYTES = 512 * 1024
MOST_ROBOTS_REDIRECTS = 5
ROBOTS_LIFETIME_S = 24 * 3600

_AGENT_LINE = re.compile(r"^[ \t]*user[- ]?agent[ \t]*:[ \t]*([a-z][a-z0-9_-]*).*", re.I | re.M)
_DIRECTIVES_WITH_A_VALUE = ("unavailable_after", "max-")


def user_agent(contact_url: str | None) -> str:
    return f"{TOKEN}/{__version__}" + (f" (+{contact_url})" if contact_url else "")


class RobotsRules:
    def __init__(self, body: bytes = b"") -> None:
        if len(body) >= MOST_ROBOTS_BYTES:
            body = body[:MOST_ROBOTS_BYTES].rpartition(b"\n")[0]  # Half a rule is another rule.
        utf16 = body.startswith((b"\xff\xfe", b"\xfe\xff"))
        text = "\n".join(body.decode("utf-16" if utf16 else "utf-8-sig", "replace").splitlines())
        self._rules = Protego.parse(_AGENT_LINE.sub(_whole_token, text)) if text.strip() else None
        delay_s = self._rules.crawl_delay(TOKEN) if self._rules else None
        self.crawl_delay_s = delay_s if delay_s and math.isfinite(delay_s) and delay_s > 0 else 0.0

    def allows(self, url: str) -> bool:
        return self._rules is None or self._rules.can_fetch(url, TOKEN)


def _whole_token(line: re.Match[str]) -> str:
    # Protego takes a group for "crawler" as ours, and misses one for "crawlerproj/1.0".
    return f"User-agent: {TOKEN if line[1].lower() == TOKEN else 'another'}"


@dataclass(frozen=True, slots=True)
class Directives:
    noindex: bool = False
    nofollow: bool = False


def directives_in(values: Iterable[str]) -> Directives:
    """Read meta contents and header values. "otherbot: noindex" binds only that bot."""
    words: set[str] = set()
    for value in values:
        for_us = True
        for part in value.lower().split(","):
            name, colon, rest = part.strip().partition(":")
            if colon and " " not in name.strip() and not name.startswith(_DIRECTIVES_WITH_A_VALUE):
                for_us, part = name.strip() in (TOKEN, "*", "robots"), rest
            if for_us:
                words.update(re.sub(r"\S+\s*:\s*\S+", "", part).replace(";", " ").split())
    return Directives(bool(words & {"noindex", "none"}), bool(words & {"nofollow", "none"}))
