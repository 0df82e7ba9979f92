"""Finds the pages that `<link>` tags and `Link` headers name: translations, next and previous."""

import re
from collections.abc import Iterable, Mapping

_NEIGHBOURS = frozenset({"next", "prev", "previous"})
_LONGEST_HEADER = 100_000
_LINK = re.compile(r'<([^<>]*+)>((?>[^,"<]++|"[^"]*+")*+)')
_PARAMETER = re.compile(r';\s*+([\w*-]++)\s*+=\s*+(?:"([^"]*+)"|([^;\s]*+))')


def leads_to_a_page(attributes: Mapping[str, str | None]) -> bool:
    """Tell whether a link with these attributes names a translation or a neighbouring page."""
    relations = (attributes.get("rel") or "").lower().split()
    if "alternate" in relations and attributes.get("hreflang"):
        media_type = (attributes.get("type") or "html").lower()
        return "html" in media_type or "pdf" in media_type  # Feeds have languages too.
    return not _NEIGHBOURS.isdisjoint(relations)


def pages_in_link_headers(values: Iterable[bytes]) -> list[str]:
    """Return the references to pages in `Link` headers (RFC 8288), as they are written."""
    references = []
    for value in values:
        # Most of these headers are about preloading, and need no parsing.
        lower = value.lower()
        if b"hreflang" in lower or b"next" in lower or b"prev" in lower:
            text = value[:_LONGEST_HEADER].decode(errors="replace")
            for reference, written in _LINK.findall(text):
                parameters = reversed(_PARAMETER.findall(written))  # The first of a name counts.
                if leads_to_a_page({name.lower(): a or b for name, a, b in parameters}):
                    references.append(reference)
    return references
