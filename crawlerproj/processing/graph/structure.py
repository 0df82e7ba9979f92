"""Holds a directed graph in arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crawlerproj.core.policy.urls import site_of

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

LOW_HALF = 0xFFFFFFFF


@dataclass(frozen=True, slots=True, eq=False)
class Graph:
    """Nodes are sorted by id, and edges by source and target. No edge is a loop or a repeat."""

    ids: list[str]
    titles: list[str | None]
    pages: Ints  # This counts the stored pages of each node.
    sources: Ints
    targets: Ints
    links: Ints  # This counts the page-to-page links of each edge.
    of_sites: bool = False

    @property
    def stored(self) -> Flags:
        return self.pages > 0

    def only_stored(self) -> Graph:
        """Return the graph without the nodes that are only linked to."""
        stored = self.stored
        nodes, number = np.flatnonzero(stored).tolist(), np.cumsum(stored) - 1
        kept = stored[self.sources] & stored[self.targets]
        ids, titles = [self.ids[n] for n in nodes], [self.titles[n] for n in nodes]
        ends = number[self.sources[kept]], number[self.targets[kept]]
        return Graph(ids, titles, self.pages[stored], *ends, self.links[kept], self.of_sites)

    def by_site(self) -> Graph:
        """Return a graph with one node for each host name. Links within a site are dropped."""
        if self.of_sites:
            return self
        hosts = [site_of(url) for url in self.ids]
        number = {host: n for n, host in enumerate(sorted(set(hosts)))}
        site = np.array([number[host] for host in hosts], dtype=np.int64)
        sources, targets, links = merged(site[self.sources], site[self.targets])
        pages = np.bincount(site[self.stored], minlength=len(number))
        titles: list[str | None] = [None] * len(number)
        return Graph(list(number), titles, pages, sources, targets, links, of_sites=True)


def as_pairs(sources: Ints, targets: Ints) -> Ints:
    """Make one number of each edge, with the target in its `LOW_HALF`."""
    return sources << 32 | targets


def merged(sources: Ints, targets: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the distinct edges in order with their counts, without loops or negative ends."""
    wanted = (sources != targets) & (sources >= 0) & (targets >= 0)
    pairs, counts = np.unique(as_pairs(sources[wanted], targets[wanted]), return_counts=True)
    return pairs >> 32, pairs & LOW_HALF, counts
