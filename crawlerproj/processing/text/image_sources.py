"""Finds the address of the picture that a browser shows for an <img>, once scripts have run."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from crawlerproj.processing.text.rewrites.nodes import ancestors, attribute, neighbours

_LAZY = re.compile(
    r"(?:data|nitro)-(?:(?:lazy|lazyload|orig|original|cf|ez|lz|delayed|pagespeed-lazy)-?)?src"
    r"|data-(?:original|lazy|lazyload|echo|delayed-url)"
)
_PLACEHOLDER = re.compile(
    r"^\s*+(?:data:|about:|#|$)|(?:^|[/_-])(?:blank|spacer|pixel|transparent|placeholder|loading"
    r"|loader|spinner|lazy|lazyload|grey|gray|empty|clear|1x1)\.(?:gif|png|svg)(?:\?|$)"
    r"|/(?:lazy[_-])?placeholder\.\w+$",
    re.IGNORECASE,
)
# An address may hold commas, so only one that follows a space or a size ends a candidate.
_CANDIDATE = re.compile(r"[\s,]*+(\S*[^\s,])(?:,|\s++(?:(\d{1,6}(?:\.\d{1,6})?)[wx])?[^,]*+|$)")
_LONGEST_SRCSET = 20_000


def sources_of(image: LexborNode) -> Iterator[str]:
    """Yield the image's addresses, best first. A placeholder comes only if nothing replaces it."""
    own = list(_own_sources(image))
    yield from own
    fallback = None if own else _twin(image)
    if fallback:
        yield from _own_sources(fallback)
    elif not own and (source := image.attrs.get("src")):
        yield source


def is_fallback(image: LexborNode) -> bool:
    """Return whether the image is in a <noscript> and repeats a lazy image beside it."""
    noscript = next((outer for outer in ancestors(image, 2) if outer.tag == "noscript"), None)
    beside = map(_image_in, neighbours(noscript)) if noscript else ()
    return any(other and _is_twin(other, image) for other in beside)


def _own_sources(image: LexborNode) -> Iterator[str]:
    attributes = image.attributes
    sources = [value for name, value in attributes.items() if _LAZY.fullmatch(name)]
    sets = [image, *_picture_sources(image)]
    sources += [_largest(node, lazy=True) for node in sets]
    sources += [attributes.get("src"), *(_largest(node, lazy=False) for node in sets)]
    for source in filter(None, sources):
        # Shopify leaves the width for its script to fill in.
        if not _PLACEHOLDER.search(source):
            yield source.replace("{width}", "1024")


def _picture_sources(image: LexborNode) -> list[LexborNode]:
    pictures = (outer for outer in ancestors(image, 1) if outer.tag == "picture")
    return [node for each in pictures for node in islice(each.iter(), 10) if node.tag == "source"]


def _largest(node: LexborNode, *, lazy: bool) -> str | None:
    for name, value in node.attributes.items():
        if value and name.endswith("srcset") and (name != "srcset") == lazy:
            candidates = _CANDIDATE.findall(value[:_LONGEST_SRCSET].rstrip(", \t\n"))
            return max(candidates, key=lambda each: float(each[1] or 1), default=[None])[0]
    return None


def _twin(image: LexborNode) -> LexborNode | None:
    whole = next((outer for outer in ancestors(image, 1) if outer.tag == "picture"), image)
    fallbacks = (_image_in(node) for node in neighbours(whole) if node.tag == "noscript")
    return next((other for other in fallbacks if other and _is_twin(image, other)), None)


def _is_twin(image: LexborNode, fallback: LexborNode) -> bool:
    sources = set(_own_sources(image))
    if not sources or sources.intersection(_own_sources(fallback)):
        return True
    description = attribute(image, "alt")
    return bool(description) and description == attribute(fallback, "alt")


def _image_in(node: LexborNode) -> LexborNode | None:
    if node.tag not in ("img", "picture", "noscript"):
        return None
    return next((inner for inner in islice(node.traverse(), 10) if inner.tag == "img"), None)
