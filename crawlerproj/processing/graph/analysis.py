"""Computes centrality, strongly connected components and the bowtie structure."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
import rustworkx

from crawlerproj.processing.graph.adjacency import Adjacency
from crawlerproj.processing.graph.centrality import MOST_STEPS, harmonic
from crawlerproj.processing.graph.structure import Floats, Graph, Ints


@dataclass(frozen=True, slots=True, eq=False)
class Analysis:
    """Holds the results, with one entry in each array for each node of the graph."""

    centrality: Floats
    component: Ints  # Components are numbered from 0, largest first, then by their first id.
    bowtie: list[str]
    exact: bool  # This is False if the centrality was sampled. The other results are always exact.

    def ranked(self) -> list[int]:
        """Return the nodes, most central first. Ties are ordered by id."""
        ranked: list[int] = np.argsort(-self.centrality, kind="stable").tolist()
        return ranked


def analyse(graph: Graph, *, most_steps: float = MOST_STEPS) -> Analysis:
    if not graph.ids:
        return Analysis(np.zeros(0), np.zeros(0, dtype=np.int64), [], exact=True)
    links = Adjacency(len(graph.ids), graph.sources, graph.targets)
    centrality, exact = harmonic(links, most_steps)
    component = _components(links)
    return Analysis(centrality, component, _bowtie(links, component), exact)


def _components(links: Adjacency) -> Ints:
    found = rustworkx.strongly_connected_components(links.native)
    found.sort(key=lambda nodes: (-len(nodes), min(nodes)))
    numbers = np.zeros(links.size, np.int64)
    numbers[list(chain.from_iterable(found))] = np.repeat(range(len(found)), list(map(len, found)))
    return numbers


def _bowtie(links: Adjacency, component: Ints) -> list[str]:
    """Return each node's part of the bowtie. A graph without a cycle has no core."""
    parts = np.zeros(len(component), dtype=np.int8)
    core = np.flatnonzero(component == 0)
    if len(core) > 1:
        parts[list(rustworkx.ancestors(links.native, int(core[0])))] = 1
        parts[list(rustworkx.descendants(links.native, int(core[0])))] = 2
        parts[core] = 3
    return [("other", "in", "out", "core")[part] for part in parts.tolist()]
