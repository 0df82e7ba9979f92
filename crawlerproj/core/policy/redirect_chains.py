"""Follows redirect chains and detects redirect loops."""

from collections.abc import Callable, Mapping
from urllib.parse import quote_from_bytes

from crawlerproj.core.model.page import Hop
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.hash_routes import route_in
from crawlerproj.core.policy.urls import normalize, resolve

REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
MOST_HOPS = 20
_ASCII = bytes(range(0x20, 0x7F))


def location_url(location: bytes, base: str) -> str | None:
    """Resolve a Location header.

    Its raw bytes are percent-encoded unchanged, because the server expects the same bytes back.
    """
    return resolve(quote_from_bytes(location.strip(), safe=_ASCII), base) if location else None


def next_hop(
    task: Task, location: str, *, cookie_set: bool, identity: Callable[[str], str] = str
) -> Task | None:
    """Return the task for the target of a redirect, or None if the chain is a loop."""
    chain = (*task.chain, task.url)
    cookie_set = cookie_set or task.cookie_set
    target = identity((normalize(location) or location) + route_in(location))
    if target in chain and (not cookie_set or chain.count(target) > 1):
        target = location  # The site may insist on a part of the URL that normalizing drops.
    returns = target in chain
    if len(chain) > MOST_HOPS or (returns and (not cookie_set or chain.count(target) > 1)):
        return None
    return Task(
        target,
        task.depth,
        task.url,
        chain,
        cookie_set,
        second_visit=returns,
        kind=task.kind,
        trap_state=task.trap_state,
        alt=task.alt,
    )


def loops_among(redirects: Mapping[str, str]) -> set[str]:
    """Return the URLs that lie on a redirect cycle.

    No single chain detects a cycle whose members were each linked to directly.
    """
    looping: set[str] = set()
    visited: set[str] = set()
    for url in redirects:
        path = []
        while url in redirects and url not in visited:
            visited.add(url)
            path.append(url)
            url = redirects[url]
        if url in path:
            looping.update(path[path.index(url) :])
    return looping


def end_of(url: str, redirects: Mapping[str, str]) -> str:
    for _ in range(MOST_HOPS):
        if url not in redirects:
            break
        url = redirects[url]
    return url


def refetches_after_cookie_redirect(hops: Mapping[str, Hop], revisited: set[str]) -> list[Task]:
    """Return second visits for pages that redirected to a shared cookie-setting URL.

    A cookie-setting URL is fetched only once, so it redirects back to only one of those pages.
    """
    looping = loops_among({url: hop.to for url, hop in hops.items()})
    cookie_setters = {
        url
        for url, hop in hops.items()
        if hop.cookie_set and (hop.to in revisited or url in looping)
    }
    return [
        Task(url, hop.depth, hop.found_on, (url, hop.to), cookie_set=True, second_visit=True)
        for url, hop in hops.items()
        if hop.to in cookie_setters and url not in revisited
    ]
