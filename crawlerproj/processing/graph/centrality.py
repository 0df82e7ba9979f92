"""Computes harmonic centrality: for each node, the sum of 1 / distance from every other node.

Effort is counted in steps (about one edge read), not in seconds, so that results repeat.
"""

import numpy as np

from crawlerproj.processing.graph.adjacency import Adjacency
from crawlerproj.processing.graph.structure import LOW_HALF, Floats, Ints, as_pairs

MOST_STEPS = 2_500_000_000
_WORD = 64
_LEVEL_STEPS = 10_000  # The calls into numpy cost this much for each level, even a tiny one.
_PUSH_STEPS = 8  # A scattered write costs as much as this many sequential reads.
_PAIR_STEPS = 400  # Pairs take memory: this allows about 6 million.
_MOST_RADIUS = 64


def harmonic(links: Adjacency, most_steps: float) -> tuple[Floats, bool]:
    """Return the centralities and whether they are exact. With too few steps they are sampled."""
    linking = np.flatnonzero(links.outgoing)
    order = np.random.default_rng(0).permutation(linking)
    search, done = Search(links), _WORD
    far = search.sums_beyond(1, order[:done])
    near, within, radius = search.incoming.astype(float), as_pairs(links.sources, links.targets), 1
    if search.steps * len(order) / _WORD > most_steps:
        # A near source weighs much and is seldom drawn, so near sources are all counted.
        near, within, radius = _near_sums(links, most_steps / _PAIR_STEPS)
        if radius > 1:
            far = search.sums_beyond(radius, order[:done])
    while done < len(order) and search.steps < most_steps:
        far += search.sums_beyond(radius, order[done : done + _WORD])
        done += _WORD
    exact = done >= len(order)
    if not exact:
        every, drawn = (_count_far(links.size, within, nodes) for nodes in (linking, order[:done]))
        far *= every / np.maximum(drawn, 1)
    # Rounding keeps the order of the additions from breaking ties.
    return np.round(near + far, 8), exact


def _near_sums(links: Adjacency, most_pairs: float) -> tuple[Floats, Ints, int]:
    """Return the sums within the largest cheap radius, the pairs within it, and that radius."""
    within = frontier = as_pairs(links.sources, links.targets)
    sums, radius = np.bincount(links.targets, minlength=links.size).astype(float), 1
    while len(frontier) and radius < _MOST_RADIUS:
        counts = links.outgoing[ends := frontier & LOW_HALF]
        if len(within) + counts.sum() > most_pairs:
            break
        sources, targets = np.repeat(frontier >> 32, counts), links.targets_of(ends)
        found = np.sort(as_pairs(sources, targets)[sources != targets])
        is_new = within.take(within.searchsorted(found), mode="clip") != found
        frontier = found[is_new & (np.diff(found, prepend=-1) != 0)]
        within, radius = np.insert(within, within.searchsorted(frontier), frontier), radius + 1
        sums += np.bincount(frontier & LOW_HALF, minlength=links.size) / radius
    return sums, within, radius


def _count_far(size: int, within: Ints, nodes: Ints) -> Floats:
    """Return, for each node, how many others among `nodes` are not near it."""
    among = np.zeros(size, bool)
    among[nodes] = True
    near = np.bincount(within[among[within >> 32]] & LOW_HALF, minlength=size)
    counts: Floats = float(len(nodes)) - among - near
    return counts


class Search:
    """Runs breadth-first searches from 64 nodes at once, with one bit of a word for each."""

    def __init__(self, links: Adjacency) -> None:
        self.steps = 0
        self._links, self._size, self._edges = links, links.size, len(links.targets)
        self.incoming = np.bincount(links.targets, minlength=links.size)
        self._linked = np.flatnonzero(self.incoming)
        self._linkers = np.sort(as_pairs(links.targets, links.sources)) & LOW_HALF
        self._linkers_start = (self.incoming.cumsum() - self.incoming)[self._linked]
        self._single_steps = self._edges + 12 * self._size
        self._deep = False

    def sums_beyond(self, radius: int, starts: Ints) -> Floats:
        """Return each node's sum of 1 / distance from the starts that lie beyond `radius`."""
        if not self._deep and (sums := self._bit_parallel(radius, starts)) is not None:
            return sums
        self._deep = True
        sums = np.zeros(self._size)
        for start in starts.tolist():
            nodes, distances = self._links.distances_from(start)
            sums[nodes] += (distances > radius) / distances
        self.steps += len(starts) * self._single_steps
        return sums

    def _bit_parallel(self, radius: int, starts: Ints) -> Floats | None:
        """Search from all starts at once. Return None if depth makes separate searches cheaper."""
        give_up = self.steps + _WORD * self._single_steps
        sums, seen = np.zeros(self._size), np.zeros(self._size, dtype=np.int64)
        nodes, bits, distance = starts, np.int64(1) << np.arange(len(starts)), 0
        while len(nodes):
            if self.steps > give_up:
                return None
            seen[nodes] |= bits
            if distance > radius:
                sums[nodes] += np.bitwise_count(bits.view(np.uint64)) / distance
            nodes, bits = self._expand(nodes, bits)
            bits &= ~seen[nodes]
            nodes, bits, distance = nodes[bits != 0], bits[bits != 0], distance + 1
        return sums

    def _expand(self, nodes: Ints, bits: Ints) -> tuple[Ints, Ints]:
        """Return the nodes one link further, and the bits of the searches that reach each."""
        counts = self._links.outgoing[nodes]
        edges = int(counts.sum())
        pushing, pulling = edges * _PUSH_STEPS, self._edges + 4 * self._size
        self.steps += _LEVEL_STEPS + min(pushing, pulling)
        if pulling < pushing:
            words = np.zeros(self._size, dtype=np.int64)
            words[nodes] = bits
            return self._linked, np.bitwise_or.reduceat(words[self._linkers], self._linkers_start)
        reached, place = np.unique(self._links.targets_of(nodes), return_inverse=True)
        words = np.zeros(len(reached), dtype=np.int64)
        np.bitwise_or.at(words, place, np.repeat(bits, counts))
        return reached, words
