"""Writes CSV and Excel files in which no text becomes a formula."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from crawlerproj.core.model.errors import BadInput

Row = Mapping[str, object]

LONGEST_CELL = 32_000  # Excel's limit is slightly higher. Both count UTF-16 units.
SHEET_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_MOST_SHEETS = 200  # Each holds a file open.
_LONGEST_SHEET_NAME = 31
_EXACT_DIGITS = 15


def as_csv(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[bytes]:
    def line(values: Iterable[object]) -> bytes:
        buffer = io.StringIO()
        csv.writer(buffer).writerow(map(_csv_cell, values))
        return buffer.getvalue().encode()

    yield "\ufeff".encode() + line(columns)  # Without a byte order mark, Excel misreads UTF-8.
    for row in rows:
        yield line(row.get(column) for column in columns)


def as_xlsx(
    tables: Mapping[str, Sequence[str]],
    rows: Iterable[tuple[str, Row]],
    sheet_rows: int = SHEET_ROWS,
) -> Iterator[bytes]:
    """Write a sheet for each table, and another whenever one is full.

    `tables` has the columns of each table by its name, and each row comes with that name.
    """
    from xlsxwriter import Workbook

    if len(tables) > _MOST_SHEETS or any(len(c) > _MOST_COLUMNS for c in tables.values()):
        raise BadInput(
            f"an Excel file takes {_MOST_SHEETS} types of {_MOST_COLUMNS:,} columns at most: "
            "export one --type, or jsonl"
        )
    with TemporaryDirectory() as folder:
        path = Path(folder, "export.xlsx")
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with Workbook(path, options) as book:
            sheets = {name: _Sheet(book, name, columns) for name, columns in tables.items()}
            for name, row in rows:
                if sheets[name].rows == sheet_rows:
                    sheets[name] = _Sheet(book, name, tables[name])
                sheets[name].add(row)
        with path.open("rb") as file:
            yield from iter(lambda: file.read(65_536), b"")


class _Sheet:
    def __init__(self, book: Any, name: str, columns: Sequence[str]) -> None:
        self._columns, self.rows = columns, 1
        self._sheet = book.add_worksheet(_sheet_name(name, [s.name for s in book.worksheets()]))
        # With this format, a cell stays text even after someone has edited it.
        self._text = book.add_format({"num_format": "@"})
        heading = book.add_format({"num_format": "@", "bold": True})
        self._sheet.set_column(0, len(columns) - 1, 24)
        self._sheet.freeze_panes(1, 0)
        for place, column in enumerate(columns):
            self._sheet.write_string(0, place, _fitted(column), heading)

    def add(self, row: Row) -> None:
        for place, value in enumerate(map(row.get, self._columns)):
            if _is_exact_number(value):
                self._sheet.write_number(self.rows, place, value)
            elif text := _fitted(_written(value)):
                self._sheet.write_string(self.rows, place, text, self._text)
        self.rows += 1


def _sheet_name(wanted: str, taken: Sequence[str]) -> str:
    """Excel refuses long names, some signs, "History", and names that differ only in case."""
    plain = re.sub(r"[^\w .-]|[^\0-\uffff]", "_", wanted) or "_"
    refused = {"history", *map(str.lower, taken)}
    endings = ("", *(f" ({n})" for n in range(2, len(refused) + 2)))
    names = (plain[: _LONGEST_SHEET_NAME - len(ending)] + ending for ending in endings)
    return next(name for name in names if name.lower() not in refused)


def _is_exact_number(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return type(value) is int and abs(value) < 10**_EXACT_DIGITS


def _written(value: object) -> str:
    if isinstance(value, str):
        return value
    return "" if value in (None, {}, []) else json.dumps(value, ensure_ascii=False)


def _csv_cell(value: object) -> str:
    runs = isinstance(value, str) and (
        value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
    )
    return _fitted("'" * runs + _written(value))


def _fitted(text: str) -> str:
    """Cut a long text after a word, and say so in the cell."""
    units = text.encode("utf-16-le", errors="replace")  # An item may hold a lone surrogate.
    if len(units) <= 2 * LONGEST_CELL:
        return units.decode("utf-16-le")
    mark = f" … [cut from {len(text):,} characters]"
    kept = units[: 2 * (LONGEST_CELL - len(mark))].decode("utf-16-le", errors="ignore")
    return kept[:-100] + kept[-100:].rsplit(" ", 1)[0] + mark
