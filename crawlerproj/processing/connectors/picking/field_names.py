"""Suggests a field's name from what was clicked."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from crawlerproj.processing.connectors.picking.field_inference import Scope
from crawlerproj.processing.connectors.picking.labels import column_label
from crawlerproj.processing.connectors.picking.names import classes_of
from crawlerproj.processing.connectors.picking.nodes import Node, ancestors_of
from crawlerproj.processing.connectors.picking.value_kinds import kind_of

_USUAL_NAMES = {
    "phone": r"(tele?)?phone( number)?|tel|telefon|téléphone|teléfono|call( us)?",
    "address": r"addr(ess)?|adr|adresse|anschrift|dirección|postal address",
    "hours": r"(opening |store |business )?(hours|times)|open",
    "name": r"name|title|headline|heading",
    "email": r"e ?mail",
    "price": r"price",
}
_NAME_OF_TAG = dict.fromkeys(("h1", "h2", "h3", "h4"), "name")
_NAME_OF_TAG |= {"address": "address", "title": "title", "time": "date"}
_STREET = re.compile(
    r"\d.*\b(?:st|street|rd|road|ave|avenue|lane|blvd|drive|way|square|rue|via|calle)\b"
    r"|(?:stra(?:ss|ß)e|str\.|weg|platz|straat) \d",
    re.I,
)


def suggest_name(
    node: Node, scope: Scope, samples: Sequence[Scope], take: str, rule: dict[str, Any]
) -> str:
    element = node.element
    if rule.get("as") == "url":
        return "link" if take == "href" else "image"
    if take.startswith("data-"):
        return _as_name(take.removeprefix("data-")) or "value"
    outer = islice(ancestors_of(element, scope.element), 3)
    wrappers = [element, *(e for e in outer if len(Node(e).text) <= len(node.text) + 30)]
    own = wrappers if node.piece is None else []
    label = scope.label_of(node)
    if label and samples and not any(sample.has_words(label) for sample in samples):
        label = None  # It is another of this record's values.
    columns = filter(None, map(column_label, wrappers))
    kind = rule.get("as") or kind_of(node.text)
    classes = [name for each in own for name in (*classes_of(each), each.get("id", ""))]
    hints = [
        *(each.get("itemprop") for each in own),
        element.get("property") or element.get("name") if element.tag == "meta" else None,
        "hours" if kind == "hours" else None,
        {"tel": "phone", "mailto": "email"}.get(element.get(take, "").partition(":")[0]),
        label.words if label and label.is_certain else None,
        *(column.words for column in columns),
        kind if kind not in ("text", "number") else None,
        *(_NAME_OF_TAG.get(each.tag) for each in own),
        label and _usual(" ".join(_words(label.words))),
        *(word for name in classes for word in _words(name)[-1:] if _usual(word)),
        "address" if _STREET.search(node.text[:200]) else None,
        label and (_words(label.words)[-1] if label.is_icon else label.words),
        *(word for name in classes for word in _words(name)[-1:]),
        "name" if scope.element.getparent() is not None and _is_first(node, scope) else None,
    ]
    return next(filter(None, (_as_name(hint or "") for hint in hints)), "text")


def _is_first(node: Node, scope: Scope) -> bool:
    return Node(scope.element).text.startswith(node.text)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def _usual(words: str) -> str | None:
    return next(
        (name for name, others in _USUAL_NAMES.items() if re.fullmatch(others, words)), None
    )


def _as_name(text: str) -> str:
    words = _words(text.removeprefix("og:"))[:4]
    return _usual(" ".join(words)) or "_".join(words)[:40]
