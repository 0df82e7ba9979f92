"""Centrality, strongly connected components and the bowtie."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from crawlerproj.processing.graph.centrality import MOST_STEPS, harmonic
from crawlerproj.processing.graph.structure import Floats, Graph, Ints


@dataclass(frozen=True, slots=True, eq=False)
class Analysis:
    """One entry for each node of the graph."""

    centrality: Floats
    component: Ints  # From 0, the largest first. Among equals, the one with the first id.
    bowtie: list[str]
    exact: bool  # Of the centrality. The rest always is.

    def ranked(self) -> list[int]:
        """The nodes, most central first, ties by id."""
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
    """In the types that scipy's searches take without a copy."""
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
    """Without a cycle there is no core: any one node would be an arbitrary choice."""
    parts = np.zeros(len(component), dtype=np.int8)
    core = np.flatnonzero(component == 0)
    if len(core) > 1:
        parts[breadth_first_order(matrix.T, core[0], return_predecessors=False)] = 1
        parts[breadth_first_order(matrix, core[0], return_predecessors=False)] = 2
        parts[core] = 3
    return [("other", "in", "out", "core")[part] for part in parts.tolist()]
