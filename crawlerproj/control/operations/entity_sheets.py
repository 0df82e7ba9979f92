"""Lays entities out for a spreadsheet. They are read twice: for the columns, and for the rows."""

from collections.abc import Iterator

from crawlerproj.control.operations.entity_filters import EntityFilter
from crawlerproj.control.operations.entity_table import in_order
from crawlerproj.control.operations.spreadsheets import Row, as_csv, as_xlsx
from crawlerproj.core.model.cells import as_text, flat_cells
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.entity import JSON, Entity
from crawlerproj.core.model.errors import BadInput
from crawlerproj.processing.summaries.entity_summary import declared_fields
from crawlerproj.stores.backends import Backends

MOST_FIELD_COLUMNS = 500
_OWN = ("id", "type", "url", "references")


def entities_as_csv(backends: Backends, crawler: Crawler, wanted: EntityFilter) -> Iterator[bytes]:
    """Each field has its whole value for programs. The nested values follow in the last columns."""
    declared = declared_fields(crawler, wanted.type)
    fields, nested = dict[str, None](), dict[str, None]()
    for entity in wanted.read(backends, crawler):
        fields |= dict.fromkeys(entity.fields)
        nested |= dict.fromkeys(flat_cells(entity.fields))
    if len(fields) > MOST_FIELD_COLUMNS:
        raise BadInput(
            f"the entities have {len(fields):,} different fields: export one --type, or jsonl"
        )
    whole = dict.fromkeys([*declared, *fields])
    flat = in_order((name for name in nested if name not in whole), declared)[:MOST_FIELD_COLUMNS]
    rows = (_row(e, _readable(e) | e.fields) for e in wanted.read(backends, crawler))
    return as_csv([*_OWN[:3], *map(_heading, whole), _OWN[3], *flat], rows)


def entities_as_xlsx(backends: Backends, crawler: Crawler, wanted: EntityFilter) -> Iterator[bytes]:
    """Each type has a sheet, with a column for each nested value and no JSON."""
    found: dict[str, dict[str, None]] = {}
    for entity in wanted.read(backends, crawler):
        found.setdefault(entity.type, {}).update(dict.fromkeys(flat_cells(entity.fields)))
    own = [connector.type for connector in crawler.options.connector if connector.type in found]
    tables = {}
    for type in dict.fromkeys([*own, *sorted(found)] or [wanted.type or "Records"]):
        declared, columns = declared_fields(crawler, type), found.get(type, {})
        filled = {column.partition(".")[0] for column in columns}
        ordered = in_order([*columns, *(name for name in declared if name not in filled)], declared)
        tables[type] = [*map(_heading, ordered), "url", "id"]
    # A running crawl may add a type between the two readings.
    entities = (entity for entity in wanted.read(backends, crawler) if entity.type in tables)
    return as_xlsx(tables, ((entity.type, _row(entity, _readable(entity))) for entity in entities))


def _readable(entity: Entity) -> dict[str, JSON]:
    cells = flat_cells(entity.fields).items()
    return {name: v if type(v) in (int, float) else as_text(v) for name, v in cells}


def _row(entity: Entity, cells: dict[str, JSON]) -> Row:
    return {_heading(k): v for k, v in cells.items()} | {k: getattr(entity, k) for k in _OWN}


def _heading(name: str) -> str:
    return f"fields.{name}" if name in _OWN else name
