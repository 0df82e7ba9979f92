"""Selects the part of a graph that an export holds."""

from collections.abc import Iterable, Iterator

import numpy as np

from crawlerproj.processing.graph.analysis import Analysis
from crawlerproj.processing.graph.structure import Graph

_EDGES_AT_ONCE = 10_000


class Excerpt:
    """Holds the most central nodes in rank order, and the edges among them."""

    def __init__(self, graph: Graph, analysis: Analysis, name: str, most_nodes: int | None) -> None:
        self._graph, self._analysis, self._name = graph, analysis, name
        self._nodes = analysis.ranked()[:most_nodes]
        self._place = np.full(len(graph.ids), -1)
        self._place[self._nodes] = np.arange(len(self._nodes))
        shown = self._place >= 0
        self._edges = np.flatnonzero(shown[graph.sources] & shown[graph.targets])
        self.ids = [graph.ids[node] for node in self._nodes]
        self.of_sites = graph.of_sites

    def summary(self) -> dict[str, object]:
        return {
            "name": self._name,
            "by": "site" if self.of_sites else "page",
            "exact": self._analysis.exact,
            "total_nodes": len(self._graph.ids),
            "shown_nodes": len(self._nodes),
            "total_edges": len(self._graph.sources),
            "shown_edges": len(self._edges),
        }

    def nodes(self) -> Iterator[dict[str, object]]:
        return self._described(self._nodes)

    def nodes_after(self, most_nodes: int | None) -> Iterator[dict[str, object]]:
        """Yield the next nodes by rank, up to `most_nodes` in all, with their numbers of edges."""
        graph, nodes = self._graph, self._analysis.ranked()[len(self._nodes) : most_nodes]
        ends = graph.targets, graph.sources
        inward, outward = (np.bincount(end, minlength=len(graph.ids)) for end in ends)
        for node, facts in zip(nodes, self._described(nodes), strict=True):
            yield facts | {"from": int(inward[node]), "to": int(outward[node])}

    def _described(self, nodes: Iterable[int]) -> Iterator[dict[str, object]]:
        graph, analysis = self._graph, self._analysis
        for node in nodes:
            pages = int(graph.pages[node])
            yield {
                "id": graph.ids[node],
                "title": graph.titles[node],
                "centrality": float(analysis.centrality[node]),
                "bowtie": analysis.bowtie[node],
                "component": int(analysis.component[node]),
                "stored": pages > 0,
                **({"pages": pages} if self.of_sites else {}),
            }

    def edges(self) -> Iterator[tuple[int, int, int]]:
        """Yield each edge's source and target, as indexes into `ids`, and its number of links."""
        for start in range(0, len(self._edges), _EDGES_AT_ONCE):
            edges = self._edges[start : start + _EDGES_AT_ONCE]
            yield from zip(
                self._place[self._graph.sources[edges]].tolist(),
                self._place[self._graph.targets[edges]].tolist(),
                self._graph.links[edges].tolist(),
                strict=True,
            )
