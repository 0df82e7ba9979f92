"""Reads the links that a response has in its headers."""

from scrapy.http import Response

from crawlerproj.core.extract.link_relations import pages_in_link_headers
from crawlerproj.core.extract.links import resolve_links
from crawlerproj.engine.internals import header_values


def header_links(response: Response) -> list[str]:
    """Return the pages that `Link` names. A `<base>` tag has no say in what they resolve to."""
    references = pages_in_link_headers(header_values(response, b"Link"))
    return resolve_links(references, response.url, "utf-8") if references else []
