"""Writes one HTML file that holds the graph, its viewer and Cytoscape.js."""

import json
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files
from string import Template

from crawlerproj.processing.graph.excerpt import Excerpt

MOST_DRAWN = 1500
_SCRIPTS = ("vendor/cytoscape-3.35.1.min.js", "viewer/layout.js", "viewer/viewer.js")


def as_html(excerpt: Excerpt) -> Iterator[str]:
    targets: list[list[int]] = [[] for _ in excerpt.ids]
    for source, target, _ in excerpt.edges():
        targets[source].append(target)
    data = {"summary": excerpt.summary(), "nodes": list(excerpt.nodes()), "targets": targets}
    style, scripts = _read("viewer/viewer.css"), [_read(path) for path in _SCRIPTS]
    yield Template(_read("viewer/viewer.html")).substitute(
        policy=f"default-src 'none'; script-src {' '.join(map(_hash_source, scripts))}; "
        f"style-src {_hash_source(style)}; base-uri 'none'; form-action 'none'",
        style=style,
        # Without a "<", no crawled text can end the element or open a comment.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        scripts="\n".join(f"<script>{script}</script>" for script in scripts),
    )


def _read(path: str) -> str:
    return files("crawlerproj.processing.graph").joinpath(path).read_text(encoding="utf-8")


def _hash_source(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"
