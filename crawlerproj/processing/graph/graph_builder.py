"""Builds the graph from one pass over the stored pages.

A link is held as its URL's 64-bit hash, since most URLs of the open web never become nodes.
"""

import marshal
import zlib
from array import array
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from crawlerproj.processing.graph.structure import Graph, Ints, merged

MOST_LINKED = 400_000
_NOWHERE = -1  # Python never gives this hash.


@dataclass(frozen=True, slots=True)
class Node:
    url: str
    title: str | None
    links: Sequence[str]


def build_graph(
    pages: Iterable[Node], redirects: Mapping[str, str], *, with_linked: bool = False
) -> Graph:
    """Return the graph. `with_linked` adds the most linked of the URLs that are not stored."""
    titles: dict[str, str | None] = {}
    hashes, counts = array("q"), []
    packed: list[bytes] = []
    for page in pages:
        if page.url in titles:
            continue
        titles[page.url] = page.title
        links = list(dict.fromkeys(page.links))
        hashes.extend(map(hash, links))
        counts.append(len(links))
        if with_linked:
            packed.append(zlib.compress(marshal.dumps(links), 1))

    ends = _final_urls(redirects, titles)
    sources = np.repeat(np.arange(len(titles)), counts)
    targets = np.frombuffer(hashes, dtype=np.int64)
    redirect = _indexes(targets, ends)
    end_hashes = np.array([hash(end) if end else _NOWHERE for end in ends.values()], np.int64)
    targets[redirect >= 0] = end_hashes[redirect[redirect >= 0]]
    del redirect

    ids = list(titles)
    if with_linked:
        unstored = np.flatnonzero((_indexes(targets, titles) < 0) & (targets != _NOWHERE))
        chosen = unstored[_most_linked(sources[unstored], targets[unstored])]
        ids += [ends.get(url) or url for url in _urls_at(chosen, counts, packed)]
        del unstored, packed
    ids.sort()
    number = _indexes(_hashes_of(titles), ids)
    sources, targets, _ = merged(number[sources], _indexes(targets, ids))
    stored = np.bincount(number, minlength=len(ids))
    ones = np.broadcast_to(np.int64(1), len(sources))
    return Graph(ids, [titles.get(url) for url in ids], stored, sources, targets, ones)


def _final_urls(redirects: Mapping[str, str], stored: Container[str]) -> dict[str, str | None]:
    """Return each redirect's final URL, or None for a cycle. A stored page ends a chain."""
    ends: dict[str, str | None] = {}
    for url in redirects:
        chain = []
        while url in redirects and url not in stored and url not in ends:
            ends[url] = None
            chain.append(url)
            url = redirects[url]
        ends.update(dict.fromkeys(chain, ends.get(url, url)))
    return ends


def _hashes_of(urls: Iterable[str]) -> Ints:
    return np.fromiter(map(hash, urls), dtype=np.int64)


def _indexes(hashes: Ints, urls: Iterable[str]) -> Ints:
    """Return the index of each hash among `urls`, or -1 if it is not there."""
    known = _hashes_of(urls)
    if not len(known):
        return np.full(len(hashes), -1)
    order = np.argsort(known)
    places = order[np.searchsorted(known[order], hashes) % len(known)]
    places[known[places] != hashes] = -1
    return places


def _most_linked(sources: Ints, targets: Ints) -> Ints:
    """Return the index of the first link to each of the most linked targets. Earlier wins ties."""
    order = np.argsort(targets, kind="stable")
    sources, targets = sources[order], targets[order]
    new_target = np.ones(len(order), dtype=bool)
    new_target[1:] = targets[1:] != targets[:-1]
    new_pair = new_target.copy()
    new_pair[1:] |= sources[1:] != sources[:-1]
    del sources, targets
    linking = np.add.reduceat(new_pair, np.flatnonzero(new_target), dtype=np.int32)
    first = order[new_target]
    return np.sort(first[np.lexsort((first, -linking))[:MOST_LINKED]])


def _urls_at(places: Ints, counts: list[int], packed: list[bytes]) -> Iterable[str]:
    """Yield the URLs of the links at these ascending indexes."""
    start = done = 0
    for count, page in zip(counts, packed, strict=True):
        upto = int(places.searchsorted(start + count))
        if upto > done:
            links = marshal.loads(zlib.decompress(page))
            yield from (links[place - start] for place in places[done:upto].tolist())
        start, done = start + count, upto
