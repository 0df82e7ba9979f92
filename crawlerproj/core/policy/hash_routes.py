"""Hash routes: the fragments, such as #/a and #!a, by which one document shows many pages."""

from urllib.parse import unquote

import ada_url

from crawlerproj.core.policy.urls import LONGEST_URL, normalize, target_of


def document_of(url: str) -> str:
    """Return the URL that is requested for a page."""
    return url.partition("#")[0]


def route_in(reference: str) -> str:
    """Return the route with its #, or "" if the fragment is an anchor or the first view."""
    fragment = reference.strip().partition("#")[2].partition("#")[0]
    if not fragment.startswith(("/", "!")) or len(fragment) > LONGEST_URL:
        return ""
    path, _, query = fragment.partition("?")
    if not (path.strip("/!") or query):
        return ""
    # A route's path and query are spelled like those of any URL.
    target = target_of(normalize(f"http://route/{path.lstrip('/!')}?{query}") or "http://route/")
    route = path[: len(path) - len(path.lstrip("/!"))] + target[1:].removesuffix("?")
    return ada_url.URL(f"http://route/#{route}").hash if route.strip("/!") else ""


def route_path(url: str) -> str:
    """Return the decoded path of a URL's route, without its marks and outer slashes."""
    return unquote(url.partition("#")[2].partition("#")[0].partition("?")[0]).strip("/!")


def without_parameters(route: str, names: set[str]) -> str:
    path, _, query = route.partition("?")
    kept = "&".join(pair for pair in query.split("&") if pair.partition("=")[0] not in names)
    return route_in(f"{path}?{kept}")


def as_plain_url(url: str) -> str:
    """Return the URL that a route would have without the #, for rules that read paths."""
    document, mark, route = url.partition("#")
    if not mark:
        return url
    (path, _, query), (more_path, _, more_query) = document.partition("?"), route.partition("?")
    query = "&".join(filter(None, (query, more_query)))
    return f"{path.rstrip('/')}/{more_path.lstrip('/!')}{query and '?'}{query}"
