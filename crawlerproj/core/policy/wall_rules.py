"""Weighs the signs that a page with status 200 is a notice that stands in for the real page."""

from typing import NamedTuple

from crawlerproj.core.model.outcome import Reason, Verdict, permanent, skipped, transient
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.urls import site_of, target_of

WALLS = frozenset(
    {
        Reason.BOT_CHALLENGE,
        Reason.CONSENT_WALL,
        Reason.LOGIN_WALL,
        Reason.MAINTENANCE,
        Reason.OUTAGE,
    }
)
_CERTAIN, _SUSPECT = 3, 2


class Wall(NamedTuple):
    """What a page's own words or markup say that it is."""

    kind: Reason
    evidence: str
    weight: int
    is_vague: bool = False  # An ordinary page could say the same.


class Signs(NamedTuple):
    """What speaks against a page apart from its words."""

    bare: bool  # It links to no other page of its site.
    redirected: bool  # Another URL was asked for.
    replaced: bool  # A different text was stored for its URL.


def is_bare(url: str, links: list[str]) -> bool:
    site = site_of(url)
    return not any(link != url and site_of(link) == site for link in links)


def was_redirected(task: Task) -> bool:
    """Tell whether redirects led to another path, and did not only tidy the URL."""
    return bool(task.chain) and path_of(task.chain[0]) != path_of(task.url)


def path_of(url: str) -> str:
    return target_of(url).partition("?")[0].rstrip("/").lower()


def is_certain(wall: Wall, signs: Signs) -> bool:
    if wall.is_vague and not signs.replaced:
        return False
    return wall.kind is Reason.LOGIN_WALL or wall.weight + sum(signs) >= _CERTAIN


def is_suspect(wall: Wall, signs: Signs) -> bool:
    return wall.weight + sum(signs) >= _SUSPECT


def verdict_on(wall: Wall, signs: Signs, task: Task) -> Verdict:
    """Return the verdict on a certain wall."""
    if wall.kind is Reason.SOFT_404:
        return permanent(wall.kind, wall.evidence)
    # Most sites have a login page, which is no failure unless it stands where a page should.
    if wall.kind is Reason.LOGIN_WALL and task.depth and not signs.replaced:
        return skipped(wall.kind, wall.evidence)
    return transient(wall.kind, wall.evidence)
