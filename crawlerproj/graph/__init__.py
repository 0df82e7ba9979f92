"""The link graph of stored pages. It loads numpy and scipy, so import it where it is used."""

from crawlerproj.graph.analysis import Analysis, analyse
from crawlerproj.graph.building import Node, build_graph
from crawlerproj.graph.exporting import export_graph
from crawlerproj.graph.structure import Graph

__all__ = ["Analysis", "Graph", "Node", "analyse", "build_graph", "export_graph"]
