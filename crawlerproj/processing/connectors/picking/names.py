"""Describes one element in CSS. A description costs more the sooner a site may change it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from crawlerproj.processing.connectors.picking.nodes import Element

POSITION_COST = 3.0
_GENERATED_COST = 6.5
_LAYOUT_COST = 4.5
_MOST_CLASSES = 8
_MOST_ATTRIBUTES = 30
_IDENTIFIER = re.compile(r"[^\W\d][\w-]{0,79}")
_MEANINGFUL_TAGS = {"h1": 1.4, "title": 1.4, "address": 1.6, "time": 2.6, "main": 2.2}
_MEANINGFUL_TAGS |= dict.fromkeys(("h2", "h3", "h4", "article", "blockquote", "caption"), 3.0)
_NAMING_ATTRIBUTES = {"itemprop": 0.5, "property": 1.0, "itemtype": 1.5, "name": 2.2, "rel": 2.8}
_NAMING_ATTRIBUTES |= {"role": 3.0, "aria-label": 3.0, "headers": 2.4}
_TEST_ID = re.compile("data-(?:test|qa|cy|field)")
_GENERATED = re.compile(
    r"^(?:css|sc|jsx|jss|svelte|emotion|astro|ng|ember|yui|data-v|data-astro)-|^_|\d{3}"
    r"|\d[a-zA-Z]+\d|(?<![a-zA-Z])[a-zA-Z]{1,4}\d+[a-zA-Z]{2}|[a-z][A-Z][a-z]?[A-Z]"
    r"|^[a-z]{1,2}[A-Z][a-zA-Z]{2,4}$|^[^\W\daeiouyAEIOUY_]{5,}$"
)
# Bundlers append a hash to the name that a class has in the source.
_HASHED = re.compile(r"([A-Za-z][A-Za-z_-]{4,}?(?:__|--|_|-))(?=[\w-]{0,7}[\dA-Z])[\w-]{5,8}")
_LAYOUT = re.compile(
    r"^(?:[mp][trblxyse]?|w|h|d|bg|col|gap|min|max|font|text|flex|grid|items|justify|align|border"
    r"|rounded|float|pull|space|leading|tracking|is|has|no|u|js|elementor-element)-"
    r"|^(?:row|col|flex|grid|block|inline|container|wrapper|clearfix|left|right|center|bold|small"
    r"|large|hidden|relative|absolute|active|current|selected|open|show|first|last|odd|even)$"
    r"|\d|--"
)


class Candidate(NamedTuple):
    select: str
    cost: float
    by_position: bool = False


@lru_cache(maxsize=4096)
def class_cost(name: str) -> float:
    if _GENERATED.search(name) or not _IDENTIFIER.fullmatch(name):
        return _GENERATED_COST
    return _LAYOUT_COST if _LAYOUT.search(name) else 2.0


def classes_of(element: Element) -> list[str]:
    """Return the classes that seem to say what the element is, rather than how it looks."""
    return [name for name in element.get("class", "").split() if class_cost(name) < _LAYOUT_COST]


def traits_of(element: Element) -> frozenset[str]:
    """Return whatever tells the element from others with its tag, and is the same on each page."""
    hashed = (name for name in element.get("class", "").split() if class_cost(name) > _LAYOUT_COST)
    sources = (found[1] for name in hashed if (found := _HASHED.fullmatch(name)))
    named = (value for name, value in element.items() if name == "itemprop" or _TEST_ID.match(name))
    return frozenset([*classes_of(element), *sources, *named])


def tag_of(element: Element) -> str:
    return str(element.tag) if _IDENTIFIER.fullmatch(element.tag) else "*"


def descriptions_of(element: Element) -> list[Candidate]:
    """Return CSS selectors that match the element by itself, the cheapest first."""
    return sorted((Candidate(*each) for each in _descriptions(element)), key=lambda c: c.cost)


def _descriptions(element: Element) -> Iterator[tuple[str, float]]:
    tag = tag_of(element)
    yield tag, _MEANINGFUL_TAGS.get(tag, 4.0)
    if scheme := re.match("tel:|mailto:", element.get("href", "")):
        yield f'{tag}[href^="{scheme[0]}"]', 1.5
    if _IDENTIFIER.fullmatch(own_id := element.get("id", "")):
        yield f"#{own_id}", 1.5 if class_cost(own_id) < _LAYOUT_COST else _GENERATED_COST + 1
    classes = sorted(
        filter(_IDENTIFIER.fullmatch, element.get("class", "").split()), key=class_cost
    )
    for name in (classes := classes[:_MOST_CLASSES]):
        yield f".{name}", class_cost(name)
        yield f"{tag}.{name}", class_cost(name) + 0.3
        if class_cost(name) == _GENERATED_COST and (source := _HASHED.fullmatch(name)):
            yield f'[class*="{source[1]}"]', 2.8
    if len(classes) > 1:
        yield f".{classes[0]}.{classes[1]}", class_cost(classes[1]) + 0.6
    for name, value in element.items()[:_MOST_ATTRIBUTES]:
        is_data = name.startswith("data-") and class_cost(name) < _GENERATED_COST
        if is_data:
            yield f"[{name}]", 3.2
        if (is_data or name in _NAMING_ATTRIBUTES) and re.fullmatch(r"[\w :/.-]{2,60}", value):
            cost = _NAMING_ATTRIBUTES.get(name, 1.8 if _TEST_ID.match(name) else 2.6)
            is_changing = re.search(r"\d|^true$|^false$", value)
            yield f'[{name}="{value}"]', _GENERATED_COST if is_changing else cost
