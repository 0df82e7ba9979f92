"""Computes centrality, strongly connected components and the bowtie structure."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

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
    matrix = matrix_of(graph)
    centrality, exact = harmonic(matrix, most_steps)
    component = _components(matrix)
    return Analysis(centrality, component, _bowtie(matrix, component), exact)


def matrix_of(graph: Graph) -> csr_array:
    """Return the adjacency matrix, in the types that scipy's searches take without a copy."""
    size = len(graph.ids)
    starts = np.searchsorted(graph.sources, np.arange(size + 1)).astype(np.int32)
    ones = np.ones(len(graph.targets))
    return csr_array((ones, graph.targets.astype(np.int32), starts), shape=(size, size))


def _components(matrix: csr_array) -> Ints:
    _, labels = connected_components(matrix, connection="strong")
    _, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    numbers: Ints = np.argsort(np.lexsort((first, -sizes)))[labels]
    return numbers


def _bowtie(matrix: csr_array, component: Ints) -> list[str]:
    """Return each node's part of the bowtie. A graph without a cycle has no core."""
    parts = np.zeros(len(component), dtype=np.int8)
    core = np.flatnonzero(component == 0)
    if len(core) > 1:
        parts[breadth_first_order(matrix.T, core[0], return_predecessors=False)] = 1
        parts[breadth_first_order(matrix, core[0], return_predecessors=False)] = 2
        parts[core] = 3
    return [("other", "in", "out", "core")[part] for part in parts.tolist()]
