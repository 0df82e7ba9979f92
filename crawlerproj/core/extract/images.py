"""Finds the images that a page shows."""

from itertools import accumulate

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.policy.urls import normalize

_MOST_IMAGES = 1000
_MOST_BYTES = 2_000_000  # The images share a MongoDB document with the links.
_LONGEST_ALT = 500
_LAZY_SOURCES = ("data-src", "data-lazy-src", "data-original", "src")


def images_in(tree: LexborHTMLParser, base: str) -> list[list[str]]:
    """Return each image's URL and alt text. An <img> that offers several sizes counts once."""
    images: dict[str, str] = {}
    for node in tree.tags("img"):
        if len(images) == _MOST_IMAGES:
            break
        url = next(filter(None, (normalize(href, base) for href in _sources(node))), None)
        if url and not images.get(url):
            images[url] = " ".join((node.attrs.get("alt") or "").split())[:_LONGEST_ALT]
    sizes = accumulate(len(url) + len(alt.encode()) for url, alt in images.items())
    return [
        list(pair) for pair, size in zip(images.items(), sizes, strict=True) if size <= _MOST_BYTES
    ]


def _sources(image: LexborNode) -> list[str]:
    """Return the image's URLs, best first. With lazy loading, `src` is only a placeholder."""
    sets = [image.attrs.get("srcset"), image.attrs.get("data-srcset")]
    if image.parent and image.parent.tag == "picture":
        sets += [source.attrs.get("srcset") for source in image.parent.css("source")]
    firsts = (words[0].rstrip(",") for each in sets if (words := (each or "").split()))
    return [
        href for href in (*map(image.attrs.get, _LAZY_SOURCES), *firsts) if href and href.strip()
    ]
