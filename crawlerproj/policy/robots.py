"""robots.txt by RFC 9309, and the directives of robots meta tags and X-Robots-Tag."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from protego import Protego

from crawlerproj import __version__
from crawlerproj.policy.urls import target_of

TOKEN = "crawlerproj"
MOST_ROBOTS_BYTES = 512 * 1024
MOST_ROBOTS_REDIRECTS = 5
ROBOTS_LIFETIME_S = 24 * 3600

# Every agent but * is renamed, because Protego copies each rule to each distinct one.
_AGENT_LINE = re.compile(
    r"^[^\S\n]*+user(?:-|[^\S\n]*+)agent(?:[^\S\n]*+:|[^\S\n])[^\S\n]*+"
    r"(?!\*(?:\s|#|$))([a-z0-9_-]++|[^\s#]).*",
    re.IGNORECASE | re.MULTILINE,
)
_AGENT = re.compile(r"user[- ]?agent[\s:]*(\S*)", re.IGNORECASE)
_BAN = re.compile(r"di[sa]+l+[oa]w[\s:]*((?:/[\w/.-]*)?)", re.IGNORECASE | re.ASCII)
_DIRECTIVES_WITH_A_VALUE = ("unavailable_after", "max-")


def user_agent(contact_url: str | None) -> str:
    return f"{TOKEN}/{__version__}" + (f" (+{contact_url})" if contact_url else "")


class RobotsRules:
    def __init__(self, body: bytes = b"") -> None:
        if len(body) >= MOST_ROBOTS_BYTES:
            body = body[:MOST_ROBOTS_BYTES].rpartition(b"\n")[0]  # Half a rule is another rule.
        utf16 = body.startswith((b"\xff\xfe", b"\xfe\xff"))
        text = "\n".join(body.decode("utf-16" if utf16 else "utf-8-sig", "replace").splitlines())
        self._text = _AGENT_LINE.sub(_whole_token, text)
        self._rules = Protego.parse(self._text) if text.strip() else None
        self.sitemaps = list(self._rules.sitemaps) if self._rules else []
        delay_s = self._rules.crawl_delay(TOKEN) if self._rules else None
        self.crawl_delay_s = delay_s if delay_s and math.isfinite(delay_s) and delay_s > 0 else 0.0

    def allows(self, url: str) -> bool:
        return self._rules is None or self._rules.can_fetch(url, TOKEN)

    def line_against(self, url: str) -> str:
        """For people: the rule that forbids `url`. Protego does not tell."""
        target = target_of(url)
        for start, number, line in self._bans:
            if target.startswith(start) and not _alone(line).can_fetch(url, TOKEN):
                return f"robots.txt line {number}: {line[:200]}"
        return "robots.txt forbids it"

    @cached_property
    def _bans(self) -> list[tuple[str, int, str]]:
        """The Disallow lines that bind us, longest first, each with its plain start."""
        bans: dict[str, list[tuple[str, int, str]]] = {}
        agents, in_rules = set[str](), False
        for number, written in enumerate(self._text.split("\n"), 1):
            line = written.partition("#")[0].strip()
            if found := _AGENT.match(line):
                agents, in_rules = (set() if in_rules else agents) | {found[1]}, False
                bans.setdefault(found[1], [])
            elif line and not line.lower().startswith(("sitemap", "host")):
                in_rules = True
                if found := _BAN.match(line):
                    for agent in agents & {TOKEN, "*"}:
                        bans[agent].append((found[1], number, line))
        return sorted(bans.get(TOKEN, bans.get("*", [])), key=lambda ban: -len(ban[2]))


@lru_cache(maxsize=1000)
def _alone(line: str) -> Protego:
    return Protego.parse(f"User-agent: *\n{line}")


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
