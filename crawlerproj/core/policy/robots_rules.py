"""Parses robots.txt by RFC 9309, and the directives of robots meta tags and X-Robots-Tag."""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import NamedTuple

from crawlerproj.core import __version__
from crawlerproj.core.policy.content_signals import ContentSignals
from crawlerproj.core.policy.hash_routes import document_of
from crawlerproj.core.policy.robots_index import PatternIndex
from crawlerproj.core.policy.robots_patterns import Pattern, comparable
from crawlerproj.core.policy.urls import target_of

TOKEN = "crawlerproj"
MOST_ROBOTS_BYTES = 512 * 1024
MOST_ROBOTS_REDIRECTS = 5
ROBOTS_LIFETIME_S = 24 * 3600

# Common misspellings and a missing colon are accepted. Any other line is ignored, and does not end
# a group.
_RECORD = re.compile(
    r"(?:(?P<agent>user(?:-|\s*+)agent)|(?P<allow>allow)|(?P<disallow>di[sa]++l++[oa]w)"
    r"|(?P<sitemap>site-?maps?)|(?P<delay>crawl[- ]delay)|(?P<signal>content-signals?)"
    r"|(?P<timing>request[- ]rate|visit[- ]time))(?:\s*+:|\s|$)",
    re.IGNORECASE,
)
_BYTE_ORDER_MARK = re.compile(rb"\A(?:\xef(?:\xbb\xbf?)?)+")  # Editors cut it off, or repeat it.
_AGENT = re.compile(r"\*(?!\S)|[a-z0-9_-]*")
_CONTACT = re.compile(r"(?:://|@)[^\s;)]*")
_PRODUCT = re.compile(r"(?:^|(?<=compatible;) *)[a-z0-9_-]+|\b[a-z0-9_-]+(?=/)")
_DIRECTIVES_WITH_A_VALUE = ("unavailable_after", "max-")


def user_agent(contact_url: str | None) -> str:
    return f"{TOKEN}/{__version__}" + (f" (+{contact_url})" if contact_url else "")


def product_tokens(agent: str) -> frozenset[str]:
    """Return the names by which robots.txt may address a client with this User-Agent."""
    return frozenset(map(str.strip, _PRODUCT.findall(_CONTACT.sub("", agent.lower()))))


class _Line(NamedTuple):
    number: int
    text: str
    kind: str | None  # The name of the `_RECORD` group that matched.
    value: str


class _Rule(NamedTuple):
    pattern: Pattern
    allows: bool
    line: _Line


class RobotsRules:
    def __init__(self, body: bytes = b"", agents: Collection[str] = ()) -> None:
        """`agents` are product tokens whose groups apply beside ours.

        Each group must allow a URL, so another User-Agent never lifts a ban on this crawler.
        """
        lines = list(_lines_of(body))
        tokens = {TOKEN, *agents}
        # RFC 9309 lets no extension change which group a rule belongs to.
        ours = _lines_for(tokens, (line for line in lines if line.kind != "signal"))
        self.sitemaps = [
            _readable(line.value) for line in lines if line.kind == "sitemap" and line.value
        ]
        self.crawl_delay_s = max(map(_crawl_delay_s, ours))
        self._groups = [group for group in map(_Group, ours) if group.rules]
        # The file is kept only if it forbids something, so that `why` can name the line later.
        self.body, self.agents = body[:MOST_ROBOTS_BYTES] if self._groups else b"", agents
        # A signal above the first group is meant for everybody.
        above_groups = takewhile(lambda line: line.kind != "agent", lines)
        self.signals = ContentSignals(
            _signals_in(chain(*_lines_for(tokens, lines))) or _signals_in(above_groups)
        )

    def allows(self, url: str) -> bool:
        return not self._groups or self._disallowing_line(url) is None

    def line_against(self, url: str) -> str:
        """Return the number and text of the line that forbids `url`, for display."""
        line = self._disallowing_line(url)
        assert line is not None
        return f"robots.txt line {line[0]}: {_readable(line[1])}"

    def _disallowing_line(self, url: str) -> tuple[int, str] | None:
        target = comparable(target_of(document_of(url)))
        if target == "/robots.txt":
            return None
        for group in self._groups:
            if line := group.disallowing_line(target):
                return line
        return None


class _Group:
    """The rules for one product token."""

    def __init__(self, lines: Iterable[_Line]) -> None:
        # The longest pattern decides, then an Allow, and then the first line. Of rules with equal
        # patterns only the one that would decide is kept.
        ranked = sorted(
            (pattern.octets, allows, -line.number, line.text[:200], pattern.text)
            for pattern, allows, line in _rules_in(lines)
        )
        self.rules = {rule[-1]: rule for rule in ranked}
        self._index = PatternIndex(self.rules)

    def disallowing_line(self, target: str) -> tuple[int, str] | None:
        if not (matching := self._index.matching(target)):
            return None
        _, allows, negated_number, text, _ = max(self.rules[pattern] for pattern in matching)
        return None if allows else (-negated_number, text)


def _lines_of(body: bytes) -> Iterator[_Line]:
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        text = body[:MOST_ROBOTS_BYTES].decode("utf-16", "replace")
    else:
        text = _BYTE_ORDER_MARK.sub(b"", body[:MOST_ROBOTS_BYTES]).decode(errors="surrogateescape")
    lines = re.split(r"\r\n?|\n", text)
    if len(body) >= MOST_ROBOTS_BYTES:
        lines.pop()  # The last line may be truncated, and a truncated rule would match other paths.
    for number, written in enumerate(lines, 1):
        line = written.partition("#")[0].strip()
        if found := _RECORD.match(line):
            yield _Line(number, line, found.lastgroup, line[found.end() :].strip())


def _lines_for(tokens: set[str], lines: Iterable[_Line]) -> list[list[_Line]]:
    """Return the lines for each of the tokens that has a group, or else the lines for "*"."""
    groups: dict[str, list[_Line]] = {}
    agents, in_rules = set[str](), False
    for line in lines:
        if line.kind == "agent":
            if in_rules:
                agents, in_rules = set(), False
            if (agent := _AGENT.match(line.value.lower())) and agent[0] in (*tokens, "*"):
                agents.add(agent[0])
                groups.setdefault(agent[0], [])
        elif line.kind != "sitemap":
            # Unlike in the RFC, a Crawl-delay alone completes a group, because the next group's
            # rules are not meant for this group's agents.
            in_rules = True
            for name in agents:
                groups[name].append(line)
    for_anyone = groups.pop("*", [])
    return list(groups.values()) or [for_anyone]


def _rules_in(lines: Iterable[_Line]) -> Iterator[_Rule]:
    for line in lines:
        if line.value and line.kind in ("allow", "disallow"):
            yield _Rule(Pattern(line.value), line.kind == "allow", line)
        # Google reads an Allow for /index.html as also allowing the bare folder.
        if line.kind == "allow" and line.value.endswith("/index.html"):
            yield _Rule(Pattern(line.value.removesuffix("index.html") + "$"), True, line)


def _signals_in(lines: Iterable[_Line]) -> list[str]:
    return [_readable(line.value) for line in lines if line.kind == "signal"]


def _crawl_delay_s(lines: list[_Line]) -> float:
    for line in reversed(lines):
        with suppress(ValueError):
            if line.kind == "delay" and 0 <= (delay_s := float(line.value)) < math.inf:
                return delay_s
    return 0.0


def _readable(text: str) -> str:
    return text.encode(errors="surrogateescape").decode(errors="replace")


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
