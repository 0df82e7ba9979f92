"""Exports the graph as Cytoscape JSON, as GraphML, or as an interactive HTML page."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from xml.sax.saxutils import escape, quoteattr

from crawlerproj.core.model.errors import BadInput
from crawlerproj.processing.graph.analysis import Analysis
from crawlerproj.processing.graph.excerpt import Excerpt
from crawlerproj.processing.graph.structure import Graph
from crawlerproj.processing.graph.viewer_page import MOST_DRAWN, as_html

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_GRAPHML_KEYS = {
    "graph": {"name": "string", "exact": "boolean", "by": "string"}
    | dict.fromkeys(("total_nodes", "shown_nodes", "total_edges", "shown_edges"), "int"),
    "node": {"title": "string", "centrality": "double", "bowtie": "string"}
    | {"component": "int", "stored": "boolean", "pages": "int"},
    "edge": {"links": "int"},
}


def export_graph(
    graph: Graph, analysis: Analysis, format: str, *, name: str, most_nodes: int | None = None
) -> Iterator[bytes]:
    """Yield the export in chunks. `most_nodes` keeps only the most central nodes."""
    writers = {"json": _as_json, "graphml": _as_graphml}
    if format not in (*writers, "html"):
        raise BadInput(f"A graph's format is json, graphml or html, not {format!r}.")
    if most_nodes is not None and most_nodes < 1:
        raise BadInput(f"A graph shows at least 1 node, not {most_nodes}.")
    if format == "html":
        drawn = Excerpt(graph, analysis, name, min(most_nodes or MOST_DRAWN, MOST_DRAWN))
        return _chunks(as_html(drawn, drawn.nodes_after(most_nodes)))
    return _chunks(writers[format](Excerpt(graph, analysis, name, most_nodes)))


def _chunks(pieces: Iterator[str]) -> Iterator[bytes]:
    while some := list(islice(pieces, 1000)):
        yield "".join(some).encode()


def _as_json(excerpt: Excerpt) -> Iterator[str]:
    yield f'{{"data": {json.dumps(excerpt.summary())}, "elements": {{"nodes": ['
    yield from _listed(json.dumps(node) for node in excerpt.nodes())
    yield '\n], "edges": ['
    ids = [json.dumps(each) for each in excerpt.ids]
    links = ', "links": {}' if excerpt.of_sites else ""
    yield from _listed(
        f'{{"source": {ids[source]}, "target": {ids[target]}{links.format(count)}}}'
        for source, target, count in excerpt.edges()
    )
    yield "\n]}}\n"


def _listed(elements: Iterable[str]) -> Iterator[str]:
    for n, data in enumerate(elements):
        yield f'{"," if n else ""}\n{{"data": {data}}}'


def _as_graphml(excerpt: Excerpt) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for owner, keys in _GRAPHML_KEYS.items():
        for key, kind in keys.items():
            yield f'<key id="{key}" for="{owner}" attr.name="{key}" attr.type="{kind}"/>\n'
    yield f'<graph edgedefault="directed">{_data(excerpt.summary())}\n'
    ids = [quoteattr(_xml_text(each)) for each in excerpt.ids]
    for quoted, node in zip(ids, excerpt.nodes(), strict=True):
        del node["id"]
        yield f"<node id={quoted}>{_data(node)}</node>\n"
    for source, target, count in excerpt.edges():
        end = f">{_data({'links': count})}</edge>" if excerpt.of_sites else "/>"
        yield f"<edge source={ids[source]} target={ids[target]}{end}\n"
    yield "</graph>\n</graphml>\n"


def _data(values: dict[str, object]) -> str:
    return "".join(
        f'<data key="{key}">'
        f"{escape(_xml_text(value)) if isinstance(value, str) else json.dumps(value)}</data>"
        for key, value in values.items()
        if value is not None
    )


def _xml_text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)
