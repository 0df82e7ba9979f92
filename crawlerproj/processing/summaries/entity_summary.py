"""The summary behind the records table: counts, the order of rows, and the text for filters."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass
from functools import lru_cache

from crawlerproj.core.model.cells import (
    as_text,
    comparable,
    filter_text,
    flat_cells,
    name_of,
    shown_cells,
)
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.entity import JSON, SCHEMA_ORG, Entity
from crawlerproj.core.policy.entity_losses import described_sources
from crawlerproj.core.policy.entity_merge import merged
from crawlerproj.processing.summaries import MOST_NEWER, request_summaries
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.summaries import StoredSummary

MOST_COLUMNS = 200
TOTAL, NAMELESS, INSIDE, FILLED = "total", "nameless", "inside", "filled"
_ENTITIES = "entities"
_ANY_CELL = None
_WIDESPREAD = 20  # An entity on more pages is kept merged, since merging reads them all.
_TEXTS_FROM = 100  # So few entities of a type are as quickly read as their texts.
_MOST_CHARACTERS = 300_000_000

Figures = Counter[tuple[str, str, str]]  # The key is a type, a figure, and a column or "".


def declared_fields(crawler: Crawler, type: str | None) -> list[str]:
    """Return the fields that connectors give to a type, in their order."""
    connectors = (c for c in crawler.options.connector if c.type == type)
    return list({name: None for connector in connectors for name in connector.fields})


def row_key(entity: Entity, declared: list[str]) -> tuple[str, str]:
    return comparable(name_of(entity, declared)[:100]), entity.id


def figures_of(entity: Entity, cells: Collection[str]) -> Iterator[tuple[str, str, str]]:
    yield entity.type, TOTAL, ""
    if entity.source == SCHEMA_ORG and not name_of(entity, []):
        yield entity.type, NAMELESS, ""
    # An item inside another refers back to it by a relation that is none of its fields.
    if entity.references.keys() - entity.fields.keys():
        yield entity.type, INSIDE, ""
    yield from ((entity.type, FILLED, column) for column in cells)


def totals_in(figures: Figures) -> dict[str, int]:
    return {type: count for (type, figure, _), count in figures.items() if figure == TOTAL}


def filled_in(figures: Figures, type: str | None) -> Counter[str]:
    """Count the entities of a type that fill each column."""
    return Counter({c: n for (t, f, c), n in figures.items() if (t, f) == (type, FILLED)})


@dataclass(frozen=True)
class EntitySummary:
    """It has the entities as the feed last reported them. Those that have changed are `newer`."""

    records: Records
    crawler: str
    stored: StoredSummary
    newer: list[str]

    @classmethod
    def find(cls, records: Records, crawler: Crawler) -> "EntitySummary | None":
        # The revision rises before the marks go, so the marks are read first.
        newer = records.entities.all_unreported(crawler.id, MOST_NEWER)
        if newer is None:
            return None
        stored = records.summaries.find(crawler.id, _ENTITIES)
        if stored and stored.facts["basis"] == _basis(records, crawler):
            return cls(records, crawler.id, stored, newer)
        request_summaries(records, crawler.id)
        return None

    def figures(self) -> Figures:
        figures = Figures({(t, f, c): count for t, f, c, count in self.stored.part("figures")})
        for states in self.records.entities.before_and_after(self.crawler, self.newer):
            before, after = ([merged(each)] if each else [] for each in states)
            figures.subtract(f for each in before for f in figures_of(each, shown_cells(each)))
            figures.update(f for each in after for f in figures_of(each, shown_cells(each)))
        return +figures

    def keys(self, type: str) -> list[str]:
        """Return the name and the id of each row, with a space between, in the rows' order."""
        keys = self.stored.parts([name := _part(type, "keys")]).get(name)
        return keys.split("\n") if keys else []

    def passing(
        self, type: str, column: str | None, sought: str, filled: bool | None
    ) -> bytes | None:
        """Tell of each row whether a column, or any cell, has the comparable text and is filled.

        Return None if the summary lacks that column.
        """
        return _passing(self.stored, _part(type, "texts", column), sought, filled)

    def widespread(self, ids: Collection[str]) -> dict[str, tuple[Entity, JSON]]:
        """Return those of the entities that many pages describe, each with its sources."""
        parts = self.stored.parts([f"entity/{id}" for id in set(ids).difference(self.newer)])
        found = map(json.loads, parts.values())
        return {entity["id"]: (Entity(**entity), sources) for entity, sources in found}

    def entities(self, ids: Collection[str]) -> list[Entity]:
        known = self.widespread(ids)
        rest = self.records.entities.with_ids(self.crawler, [i for i in ids if i not in known])
        return [*(entity for entity, _ in known.values()), *map(merged, rest)]


@lru_cache(maxsize=32)  # The table's count and each page of its rows ask for the same.
def _passing(stored: StoredSummary, part: str, sought: str, filled: bool | None) -> bytes | None:
    if (texts := stored.parts([part]).get(part)) is None:
        return None
    lines = texts.split("\n")
    return bytes([sought in line and filled in (None, line[:1] == " ") for line in lines])


def summarize_entities(records: Records, crawler: Crawler) -> None:
    basis, stored = _basis(records, crawler), records.summaries.find(crawler.id, _ENTITIES)
    is_current = stored and stored.facts["basis"] == basis
    if is_current or records.entities.unreported(crawler.id, 1):
        return
    parts = list(_parts(records, crawler))
    # An entity that was written meanwhile would count both in the summary and as newer.
    if not records.entities.unreported(crawler.id, 1):
        records.summaries.save(crawler.id, _ENTITIES, {"basis": basis}, parts)


def _basis(records: Records, crawler: Crawler) -> str:
    names = [(each.type, list(each.fields)[:1]) for each in crawler.options.connector]
    return json.dumps([records.entities.revision(crawler.id), names])


def _part(*names: str | None) -> str:
    return json.dumps(names)


def _parts(records: Records, crawler: Crawler) -> Iterator[tuple[str, object]]:
    figures, size = Figures(), 0
    declared = {
        each.type: declared_fields(crawler, each.type) for each in crawler.options.connector
    }
    rows: defaultdict[str, list[tuple[str, dict[str | None, str]]]] = defaultdict(list)
    for occurrences in records.entities.of_crawler(crawler.id):
        cells = shown_cells(entity := merged(occurrences))
        figures.update(figures_of(entity, cells))
        texts = _texts(entity, cells) if size < _MOST_CHARACTERS else {}
        size += sum(map(len, texts.values()))
        rows[entity.type].append((" ".join(row_key(entity, declared.get(entity.type, []))), texts))
        if len(occurrences) > _WIDESPREAD:
            yield (
                f"entity/{entity.id}",
                json.dumps([asdict(entity), described_sources(occurrences)]),
            )
    yield "figures", [(*key, count) for key, count in figures.items()]
    for type, of_type in rows.items():
        of_type.sort(key=lambda row: row[0])
        yield _part(type, "keys"), "\n".join(key for key, _ in of_type)
        if len(of_type) >= _TEXTS_FROM and size < _MOST_CHARACTERS:
            filled = filled_in(figures, type)
            shown = [*declared.get(type, ()), *dict(filled.most_common(MOST_COLUMNS))]
            for column in {_ANY_CELL, *shown}:
                lines = (texts.get(column, "") for _, texts in of_type)
                yield _part(type, "texts", column), "\n".join(lines)


def _texts(entity: Entity, cells: dict[str, JSON]) -> dict[str | None, str]:
    """Return each column's `filter_text`, after a space if it is filled and a comma if not."""
    texts: dict[str | None, str] = {}
    for column, value in (entity.fields | flat_cells(entity.fields) | cells).items():
        text = as_text(value)
        texts[column] = (" " if text.strip() else ",") + filter_text(value, text)
    return texts | {_ANY_CELL: " ".join(texts[column] for column in cells)}
