"""Follows a graph's edges, from many nodes at once or with rustworkx's searches."""

from functools import cached_property

import numpy as np
import rustworkx

from crawlerproj.processing.graph.structure import Floats, Ints

_EDGES_AT_ONCE = 50_000


class Adjacency:
    def __init__(self, size: int, sources: Ints, targets: Ints) -> None:
        """The edges have to be sorted by their sources."""
        self.size, self.sources, self.targets = size, sources, targets
        self.outgoing = np.bincount(sources, minlength=size)
        self._starts = self.outgoing.cumsum() - self.outgoing

    def targets_of(self, nodes: Ints) -> Ints:
        """Return the targets of the first node's edges, then those of the second, and so on."""
        counts = self.outgoing[nodes]
        shifts = self._starts[nodes] - (counts.cumsum() - counts)
        places: Ints = np.repeat(shifts, counts) + np.arange(counts.sum())
        return self.targets[places]

    def distances_from(self, node: int) -> tuple[Ints, Floats]:
        """Return the other nodes that this one leads to, and how far each is."""
        found = rustworkx.digraph_dijkstra_shortest_path_lengths(self.native, node, float)
        return np.fromiter(found.keys(), np.int64), np.fromiter(found.values(), np.float64)

    @cached_property
    def native(self) -> "rustworkx.PyDiGraph[None, float]":
        graph: rustworkx.PyDiGraph[None, float]
        graph = rustworkx.PyDiGraph(node_count_hint=self.size, edge_count_hint=len(self.sources))
        graph.add_nodes_from([None] * self.size)
        for start in range(0, len(self.sources), _EDGES_AT_ONCE):
            ends = (
                end[start : start + _EDGES_AT_ONCE].tolist() for end in (self.sources, self.targets)
            )
            graph.add_edges_from(
                [(source, target, 1.0) for source, target in zip(*ends, strict=True)]
            )
        return graph
