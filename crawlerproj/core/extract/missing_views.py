"""Tells whether a hash route is gone. Its document answers 200, so only its data can say so."""

from collections.abc import Mapping
from urllib.parse import unquote

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.needs_javascript import needs_javascript
from crawlerproj.core.extract.walls import wall_in
from crawlerproj.core.model.outcome import Reason, Verdict, permanent
from crawlerproj.core.policy.hash_routes import route_path
from crawlerproj.core.policy.urls import target_of


def verdict_on_view(url: str, html: bytes, statuses: Mapping[str, int]) -> Verdict | None:
    """Return a failure if the view shows nothing, and its data is gone or was not served.

    `statuses` has the answers to the page's requests, by URL.
    """
    name = route_path(url).rpartition("/")[2]
    own = {asked: status for asked, status in statuses.items() if _is_named(asked, name)}
    if not own or min(own.values()) < 400:
        return None
    tree = parse(html)
    wall = wall_in(tree, html, None, 0, url, thorough=True)
    if not (needs_javascript(tree) or (wall and wall.kind is Reason.SOFT_404)):
        return None
    # One answer that is not "gone" keeps the stored page.
    asked = min(own, key=lambda asked: own[asked] in (404, 410))
    return permanent(f"http_{own[asked]}", f"its request for {asked.partition('?')[0][:200]}")


def _is_named(url: str, name: str) -> bool:
    segments = unquote(target_of(url)).replace("=", "/").replace("?", "/").replace("&", "/")
    return bool(name) and any(name in (s, s.rpartition(".")[0]) for s in segments.split("/"))
