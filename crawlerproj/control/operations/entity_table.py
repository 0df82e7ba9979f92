"""Shows the entities of one type as a table."""

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from crawlerproj.control.operations import knowledge
from crawlerproj.control.operations.entity_filters import EntityFilter, comparable
from crawlerproj.core.model.cells import as_text, shown_cells
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.entity import SCHEMA_ORG, SITE_TYPES, Entity
from crawlerproj.stores.backends import Backends

MOST_COLUMNS = 200
_NAMES = ("name", "question", "headline", "title")
_ABOUT_THE_SITE = (*SITE_TYPES, "WebPage")


class Row(NamedTuple):
    key: tuple[str, str]
    entity: Entity

    def as_json(self) -> dict[str, object]:
        return {"id": self.entity.id, "url": self.entity.url, "cells": shown_cells(self.entity)}


def declared_fields(crawler: Crawler, type: str | None) -> list[str]:
    """Return the fields that connectors give to a type, in their order."""
    connectors = (c for c in crawler.options.connector if c.type == type)
    return list({name: None for connector in connectors for name in connector.fields})


def in_order(columns: Iterable[str], declared: list[str]) -> list[str]:
    """Put a connector's fields first, or else the name, and keep one field's columns together."""
    places = {name: place for place, name in enumerate(declared or _NAMES)}
    last = len(places)

    def place_of(column: str) -> int:
        return places.setdefault(column.partition(".")[0], last + len(places))

    return sorted(columns, key=place_of)


def outline(backends: Backends, crawler: Crawler, wanted: EntityFilter) -> dict[str, object]:
    """Return all types, and the columns and the count of the wanted type, or else of the first."""
    own = list({connector.type: None for connector in crawler.options.connector})
    wanted = replace(wanted, type=wanted.type or next(iter(own), None), exact_type=True)
    totals, nameless, filled = Counter(dict.fromkeys(own, 0)), Counter[str](), Counter[str]()
    inside, count = Counter[str](), 0

    def tally(entity: Entity) -> None:
        nonlocal count
        filled.update(shown_cells(entity).keys())
        count += wanted.matches(entity)

    for entity in knowledge.entities(backends, crawler):
        totals[entity.type] += 1
        nameless[entity.type] += entity.source == SCHEMA_ORG and not _name_of(entity, [])
        # An item inside another refers back to it by a relation that is none of its fields.
        if entity.references.keys() - entity.fields.keys():
            inside[entity.type] += 1
        if entity.type == wanted.type:
            tally(entity)
    minor = {type for type in totals if type not in own and 2 * nameless[type] > totals[type]}
    secondary = {*_ABOUT_THE_SITE, *(type for type in inside if inside[type] == totals[type])}
    others = sorted(totals.keys() - own, key=lambda t: (t in minor, t in secondary, -totals[t], t))
    if wanted.type is None and others:
        wanted = replace(wanted, type=others[0])
        for entity in EntityFilter(wanted.type, exact_type=True).read(backends, crawler):
            tally(entity)
    declared = declared_fields(crawler, wanted.type)
    most_filled = {name for name, _ in filled.most_common(MOST_COLUMNS)}
    columns = dict.fromkeys([*declared, *(name for name in filled if name in most_filled)])
    return {
        "types": [{"type": t, "count": totals[t], "minor": t in minor} for t in own + others],
        "type": wanted.type,
        "columns": [{"name": name, "filled": filled[name]} for name in in_order(columns, declared)],
        "more_columns": len(filled.keys() - columns.keys()),
        "count": count,
    }


def rows(
    backends: Backends, crawler: Crawler, wanted: EntityFilter, *, after: tuple[str, ...], most: int
) -> list[Row]:
    """Return the next rows, in the order of their names."""
    declared = declared_fields(crawler, wanted.type)
    found = (
        Row((comparable(_name_of(entity, declared)[:100]), entity.id), entity)
        for entity in wanted.read(backends, crawler)
    )
    return heapq.nsmallest(most, (row for row in found if row.key > after), lambda row: row.key)


def _name_of(entity: Entity, declared: list[str]) -> str:
    return next(filter(None, (as_text(entity.fields.get(k)) for k in declared[:1] or _NAMES)), "")
