"""Computes harmonic centrality: for each node, the sum of 1 / distance from every other node.

Effort is counted in steps (about one edge read), not in seconds, so that results repeat.
"""

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import dijkstra

from crawlerproj.processing.graph.structure import Floats, Ints

MOST_STEPS = 2_500_000_000
_WORD = 64
_LEVEL_STEPS = 10_000  # The calls into numpy cost this much for each level, even a tiny one.
_PUSH_STEPS = 8  # A scattered write costs as much as this many sequential reads.
_PAIR_STEPS = 400  # Pairs take memory: this allows about 6 million.
_MOST_RADIUS = 64


def harmonic(matrix: csr_array, most_steps: float) -> tuple[Floats, bool]:
    """Return the centralities and whether they are exact. With too few steps they are sampled."""
    linking = np.flatnonzero(np.diff(matrix.indptr))
    order = np.random.default_rng(0).permutation(linking)
    search, done = Search(matrix), _WORD
    far = search.sums_beyond(1, order[:done])
    near, within, radius = search.incoming.astype(float), matrix, 1
    if search.steps * len(order) / _WORD > most_steps:
        # A near source weighs much and is seldom drawn, so near sources are all counted.
        near, within, radius = _near_sums(matrix, most_steps / _PAIR_STEPS)
        if radius > 1:
            far = search.sums_beyond(radius, order[:done])
    while done < len(order) and search.steps < most_steps:
        far += search.sums_beyond(radius, order[done : done + _WORD])
        done += _WORD
    exact = done >= len(order)
    if not exact:
        far *= _count_far(within, linking) / np.maximum(_count_far(within, order[:done]), 1)
    # Rounding keeps the order of the additions from breaking ties.
    return np.round(near + far, 8), exact


def _near_sums(matrix: csr_array, most_pairs: float) -> tuple[Floats, csr_array, int]:
    """Return the sums within the largest cheap radius, the pairs within it, and that radius."""
    size, outgoing = matrix.shape[0], np.diff(matrix.indptr)
    links, itself = matrix.astype(bool), eye_array(size, dtype=bool, format="csr")
    within, frontier, radius = links, links, 1
    sums = np.bincount(links.indices, minlength=size).astype(float)
    while frontier.nnz and radius < _MOST_RADIUS:
        if within.nnz + outgoing[frontier.indices].sum() > most_pairs:
            break
        frontier = (frontier @ links > within) > itself
        within, radius = within + frontier, radius + 1
        sums += np.bincount(frontier.indices, minlength=size) / radius
    return sums, within, radius


def _count_far(within: csr_array, nodes: Ints) -> Floats:
    """Return, for each node, how many others among `nodes` are not near it."""
    among = np.zeros(within.shape[0])
    among[nodes] = 1
    counts: Floats = len(nodes) - among - among @ within
    return counts


class Search:
    """Runs breadth-first searches from 64 nodes at once, with one bit of a word for each."""

    def __init__(self, matrix: csr_array) -> None:
        self.steps = 0
        self._matrix, self._size = matrix, matrix.shape[0]
        reverse = matrix.tocsc()
        self.incoming = np.diff(reverse.indptr)
        self._outgoing = np.diff(matrix.indptr)
        self._linked = np.flatnonzero(self.incoming)
        self._linkers = reverse.indices.astype(np.intp)
        self._linkers_start = reverse.indptr[self._linked]
        self._single_steps = matrix.nnz + 12 * self._size
        self._deep = False

    def sums_beyond(self, radius: int, starts: Ints) -> Floats:
        """Return each node's sum of 1 / distance from the starts that lie beyond `radius`."""
        if not self._deep and (sums := self._bit_parallel(radius, starts)) is not None:
            return sums
        self._deep = True
        sums = np.zeros(self._size)
        for first in range(0, len(starts), 8):
            distances = dijkstra(self._matrix, indices=starts[first : first + 8])
            distances[distances <= radius] = np.inf
            sums += np.reciprocal(distances).sum(axis=0)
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
        counts = self._outgoing[nodes]
        edges = int(counts.sum())
        pushing, pulling = edges * _PUSH_STEPS, self._matrix.nnz + 4 * self._size
        self.steps += _LEVEL_STEPS + min(pushing, pulling)
        if pulling < pushing:
            words = np.zeros(self._size, dtype=np.int64)
            words[nodes] = bits
            return self._linked, np.bitwise_or.reduceat(words[self._linkers], self._linkers_start)
        shifts = self._matrix.indptr[nodes] - (np.cumsum(counts) - counts)
        targets = self._matrix.indices[np.repeat(shifts, counts) + np.arange(edges)]
        reached, place = np.unique(targets, return_inverse=True)
        words = np.zeros(len(reached), dtype=np.int64)
        np.bitwise_or.at(words, place, np.repeat(bits, counts))
        return reached, words
