"""Compares what two versions of a page hold beside their text: metadata, data, links and images."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from selectolax.lexbor import LexborNode

from crawlerproj.core.extract.html import HtmlFacts
from crawlerproj.core.extract.page_view import SameLink, data_in, values_of
from crawlerproj.core.extract.queued_json_ld import queued_json_ld
from crawlerproj.core.policy.urls import normalize

Kind = Literal["description", "canonical", "meta", "data", "link", "image", "attribute"]
_MOST_LEVELS = 20


class Detail(NamedTuple):
    kind: Kind
    name: str
    value: str
    owner: str = ""  # In JSON, this is the name of the thing that the value belongs to.


class DetailChange(NamedTuple):
    kind: Kind
    name: str
    before: list[str]
    after: list[str]


def detail_changes(before: HtmlFacts, after: HtmlFacts, same_link: SameLink) -> list[DetailChange]:
    """Return the values that only one version has, grouped by where they stand."""
    versions = [list(_details_of(page, same_link)) for page in (before, after)]
    # An owner that was renamed is left out, or all its values would look changed.
    owners = {d.owner for d in versions[0]} & {d.owner for d in versions[1]} - {""}
    old, new = (
        Counter((d.kind, f"{d.owner}: " * (d.owner in owners) + d.name, d.value) for d in details)
        for details in versions
    )
    changes: defaultdict[tuple[Kind, str], tuple[list[str], list[str]]]
    changes = defaultdict(lambda: ([], []))
    for side, only_here in enumerate((old - new, new - old)):
        for kind, name, value in only_here:
            changes[kind, name][side].append(value)
    return [DetailChange(*place, *values) for place, values in changes.items()]


def _details_of(page: HtmlFacts, same_link: SameLink) -> Iterator[Detail]:
    if page.description:
        yield Detail("description", "", page.description)
    if page.canonical_url:
        yield Detail("canonical", "", page.canonical_url)
    for source in [
        *map(data_in, page.tree.css("script[type*=json i]")),
        *queued_json_ld(page.tree),
    ]:
        try:
            yield from _values_in_json(json.loads(source, strict=False, parse_float=str))
        except (ValueError, RecursionError):
            yield Detail("data", "", source)
    for node in page.tree.css("meta[property], meta[itemprop], meta[name=robots i]"):
        name = next(filter(None, map(node.attrs.get, ("property", "itemprop", "name"))), "")
        yield Detail("meta", name, node.attrs.get("content") or "")
    for node in page.tree.css("body :not(script, style, link, meta)"):
        yield from _details_in(node, page.base, same_link)


def _details_in(node: LexborNode, base: str, same_link: SameLink) -> Iterator[Detail]:
    for value in values_of(node, same_link):
        name, _, rest = value.partition("=")
        if name in node.attrs:
            yield Detail("attribute", f"{node.attrs.get('itemprop') or node.tag} {name}", rest)
        elif node.tag in ("a", "area"):
            address = value if "#" in value else normalize(value, base) or value
            yield Detail("link", " ".join(node.text().split()), address)
        elif node.tag == "img":
            yield Detail("image", "", value)
        else:
            yield Detail("attribute", node.tag or "", value)


def _values_in_json(value: object, path: tuple[str, ...] = (), owner: str = "") -> Iterator[Detail]:
    if len(path) > _MOST_LEVELS or not isinstance(value, dict | list):
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        yield Detail("data", ".".join(path), text, owner)
    elif isinstance(value, list):
        for item in value:
            yield from _values_in_json(item, path, owner)
    else:
        owner = name if isinstance(name := value.get("name"), str) else owner
        for key, inner in value.items():
            yield from _values_in_json(inner, path if key == "@graph" else (*path, key), owner)
