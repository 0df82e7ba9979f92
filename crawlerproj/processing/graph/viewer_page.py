"""Writes one HTML file that holds the graph, its viewer and Cytoscape.js."""

import json
from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from importlib.resources import files
from string import Template

from crawlerproj.processing.graph.excerpt import Excerpt

MOST_DRAWN = 1500
_SCRIPTS = ("vendor/cytoscape-3.35.1.min.js", "viewer/layout.js", "viewer/viewer.js")


def as_html(excerpt: Excerpt, undrawn: Iterable[dict[str, object]]) -> Iterator[str]:
    """Yield the page. The `undrawn` nodes can be searched for and read about."""
    targets: list[list[int]] = [[] for _ in excerpt.ids]
    for source, target, _ in excerpt.edges():
        targets[source].append(target)
    data = {"summary": excerpt.summary(), "nodes": list(excerpt.nodes()), "targets": targets}
    data["undrawn"] = list(undrawn)
    # The console's module is included as a plain script, so that both show URLs by one rule.
    urls = files("crawlerproj").joinpath("web/console/readable-url.js").read_text(encoding="utf-8")
    style = _read("viewer/viewer.css")
    scripts = [urls.replace("export function", "function"), *map(_read, _SCRIPTS)]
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
