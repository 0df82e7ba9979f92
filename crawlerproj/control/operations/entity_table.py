"""Shows the entities of one type as a table."""

import heapq
from bisect import bisect
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress, islice
from operator import and_
from typing import NamedTuple

from crawlerproj.control.operations import knowledge
from crawlerproj.control.operations.entity_filters import EntityFilter
from crawlerproj.core.model.cells import NAMES, comparable, shown_cells
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.entity import SITE_TYPES, Entity
from crawlerproj.processing.summaries.entity_summary import (
    INSIDE,
    MOST_COLUMNS,
    NAMELESS,
    EntitySummary,
    Figures,
    declared_fields,
    figures_of,
    filled_in,
    row_key,
    totals_in,
)
from crawlerproj.stores.backends import Backends

_AT_ONCE = 500
_ABOUT_THE_SITE = (*SITE_TYPES, "WebPage")


class Row(NamedTuple):
    key: tuple[str, str]
    entity: Entity

    def as_json(self) -> dict[str, object]:
        return {"id": self.entity.id, "url": self.entity.url, "cells": shown_cells(self.entity)}


def in_order(columns: Iterable[str], declared: list[str]) -> list[str]:
    """Put a connector's fields first, or else the name, and keep one field's columns together."""
    places = {name: place for place, name in enumerate(declared or NAMES)}
    last = len(places)

    def place_of(column: str) -> int:
        return places.setdefault(column.partition(".")[0], last + len(places))

    return sorted(columns, key=place_of)


def outline(backends: Backends, crawler: Crawler, wanted: EntityFilter) -> dict[str, object]:
    """Return all types, and the columns and the count of the wanted type, or else of the first."""
    own = list({connector.type: None for connector in crawler.options.connector})
    wanted = replace(wanted, type=wanted.type or next(iter(own), None), exact_type=True)
    summary = EntitySummary.find(backends.records, crawler)
    figures, counts = summary.figures() if summary else Figures(), Counter[str]()
    of_any_type = replace(wanted, exact_type=False)
    for entity in () if summary else knowledge.entities(backends, crawler):
        figures.update(figures_of(entity, shown_cells(entity)))
        if wanted.type in (None, entity.type):
            counts[entity.type] += of_any_type.matches(entity)
    totals = dict.fromkeys(own, 0) | totals_in(figures)
    minor = {t for t in totals if t not in own and 2 * figures[t, NAMELESS, ""] > totals[t]}
    secondary = {*_ABOUT_THE_SITE, *(t for t in totals if figures[t, INSIDE, ""] == totals[t])}
    others = sorted(totals.keys() - own, key=lambda t: (t in minor, t in secondary, -totals[t], t))
    wanted = replace(wanted, type=wanted.type or next(iter(others), None))
    filled = filled_in(figures, wanted.type)
    count = totals.get(wanted.type or "", 0)
    if wanted.q or wanted.field:
        count = (
            len(_matching_keys(summary, crawler, wanted)) if summary else counts[wanted.type or ""]
        )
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
    entities: Iterable[Entity]
    if wanted.exact_type and (summary := EntitySummary.find(backends.records, crawler)):
        keys = _matching_keys(summary, crawler, wanted)
        start = bisect(keys, " ".join(after))
        entities = summary.entities(list(map(_id_in, keys[start : start + most])))
    else:
        entities = wanted.read(backends, crawler)
    found = (Row(row_key(entity, declared), entity) for entity in entities)
    later = (row for row in found if " ".join(row.key) > " ".join(after))
    return heapq.nsmallest(most, later, lambda row: " ".join(row.key))


def _matching_keys(summary: EntitySummary, crawler: Crawler, wanted: EntityFilter) -> list[str]:
    """Return the summary's keys of the entities that pass the filter, in the rows' order."""
    keys, to_read = summary.keys(wanted.type or ""), set(summary.newer)
    if (tests := _tests(summary, wanted)) is None:
        keys, to_read = [], to_read.union(map(_id_in, keys))
    elif tests:
        keys = list(compress(keys, map(and_, *tests) if tests[1:] else tests[0]))
    if not to_read:
        return keys
    keys = [key for key in keys if _id_in(key) not in to_read]
    declared, ids = declared_fields(crawler, wanted.type), iter(to_read)
    while some := list(islice(ids, _AT_ONCE)):
        found = filter(wanted.matches, summary.entities(some))
        keys += (" ".join(row_key(entity, declared)) for entity in found)
    return sorted(keys)


def _tests(summary: EntitySummary, wanted: EntityFilter) -> list[bytes] | None:
    """Tell which rows pass each part of the filter. Return None if only the entities can tell."""
    parts: list[tuple[str | None, str, bool | None]] = [(None, wanted.q, None)] if wanted.q else []
    parts += [(wanted.field, wanted.contains, wanted.filled)] if wanted.field else []
    tests = []
    for column, text, filled in parts:
        sought = comparable(text)
        passing = summary.passing(wanted.type or "", column, sought, filled)
        if passing is None or (text and not sought):
            return None
        tests.append(passing)
    return tests


def _id_in(key: str) -> str:
    return key.rpartition(" ")[2]
