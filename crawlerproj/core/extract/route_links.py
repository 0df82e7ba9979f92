"""Finds the hash routes that a rendered page links to."""

from collections.abc import Iterable
from urllib.parse import parse_qsl

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.extract.links import resolve_links
from crawlerproj.core.policy.hash_routes import route_in, route_path, without_parameters

_MOST_ROUTES = 10_000


def route_links(
    tree: LexborHTMLParser, hrefs: Iterable[str], url: str, base: str, charset: str
) -> list[str]:
    routed = [href for href in dict.fromkeys(hrefs) if "#/" in href or "#!" in href][:_MOST_ROUTES]
    anchors = _anchor_parameters(tree, routed, url) if routed else set()
    links = (
        document + route
        for href in routed
        if (route := without_parameters(route_in(href), anchors))
        for document in resolve_links([href], base, charset)
    )
    return list(dict.fromkeys(links))


def _anchor_parameters(tree: LexborHTMLParser, hrefs: list[str], url: str) -> set[str]:
    """Return the parameters by which the page links to its own headings, as in #/a?id=usage."""
    headings = {node.id for node in tree.css(":is(h1, h2, h3, h4, h5, h6)[id]")}
    here, own = route_path(url), _parameters_of(url)
    return {
        name
        for href in hrefs
        if route_path(href) == here
        for name, value in _parameters_of(href)
        if value in headings and not value.isdigit() and (name, value) not in own
    }


def _parameters_of(reference: str) -> list[tuple[str, str]]:
    return parse_qsl(reference.partition("#")[2].partition("?")[2])
