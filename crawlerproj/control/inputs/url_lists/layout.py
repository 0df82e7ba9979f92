"""Finds the delimiter, the header and the URL column from the first rows.

`csv.Sniffer` is not used, because it cuts URLs at the commas that they contain.
"""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from crawlerproj.control.inputs.url_lists.cells import (
    SIDE_WORD,
    Look,
    Naming,
    are_apart,
    is_attempt,
    look_of,
    naming_of,
    runs_on,
    shown,
)
from crawlerproj.control.inputs.url_lists.row_splitting import MOST_COLUMNS, PLAIN, Row, rows_in
from crawlerproj.core.model.errors import BadInput

_SAMPLE_ROWS = 200

# On a tie the first delimiter wins, as it is the least likely to be part of a cell.
_DELIMITERS = "\t;|,"
_LABEL_HEADER = re.compile(r"file|user|owner|author|mail|^name$", re.IGNORECASE)


class _Sample(NamedTuple):
    delimiter: str
    header: Row  # A file with no header gets an empty row at line 0.
    body: list[Row]


def sample_with(text: str, delimiter: str) -> _Sample:
    """Return the first rows, split into header and body. Title rows are left out."""
    rows = list(islice(rows_in(text, delimiter), _SAMPLE_ROWS))
    with_url = [index for index, row in enumerate(rows) if row.has_url()]
    # A title row may contain a URL or two, but only if an unmistakable header follows it.
    for index, row in enumerate(rows[: min([10, *with_url[2:3]])]):
        names = row.texts()
        if index not in with_url and sum(map(bool, names)) > 1:
            for column, name in enumerate(names):
                below = (look_of(later.text(column)) for later in rows[index + 1 :])
                if naming_of(name) >= Naming.SYNONYM and max(below, default=0) >= Look.HOST:
                    return _Sample(delimiter, row, rows[index + 1 :])
    above = rows[: with_url[0]] if with_url else rows[:10]
    # A malformed URL must be reported, so it does not count as a title.
    start = next(
        (index for index, row in enumerate(above) if any(map(is_attempt, row.texts()))), len(above)
    )
    # The header is the last row that names a URL column, or else the last row above the URLs.
    if named := [index for index in range(start) if _is_header(rows[index], bool(with_url))]:
        start = named[-1] + 1
    elif not with_url:
        start = 0
    return _Sample(delimiter, rows[start - 1] if start else Row(0, []), rows[start:])


def _is_header(row: Row, may_be_title: bool) -> bool:
    names = [naming_of(text) for text in row.texts() if text]
    if len(names) > 1 and all(cell.strip() and cell[0] != " " for cell in row.cells):
        return max(names) >= Naming.MENTION
    return max(names, default=0) >= (Naming.URL if may_be_title else Naming.SYNONYM)


def best_sample(text: str) -> _Sample:
    samples = [sample_with(text, delimiter) for delimiter in _DELIMITERS if delimiter in text]
    best = max(samples, key=_table_score, default=None)
    if best is not None and _table_score(best) > (False, 0):
        return best
    plain = sample_with(text, PLAIN)
    if naming_of(plain.header.text(0)) >= Naming.SYNONYM:
        return plain
    for delimiter, _, body in samples:
        rows = [row for row in body if row.has_url()]
        alike = len(rows) > 1 and len({len(row.cells) for row in rows}) == 1
        if not alike or len(rows[0].cells) == 1:
            continue
        pairs = [row.cells[:2] for row in rows]
        if any(are_apart(*pair) for pair in pairs) or not any(runs_on(*pair) for pair in pairs):
            raise BadInput(
                f"line {rows[0].line}: {delimiter!r} may be part of each URL or start another"
                f" column. Add a first line: 'url' if it is part, 'url{delimiter}other' if not"
            )
    return plain


def _table_score(sample: _Sample) -> tuple[bool, int]:
    """Return whether the header shows that the delimiter separates cells, and how many rows do."""
    names = sample.header.texts()
    rows = [row for row in sample.body if row.has_url()]
    pairs = [row.cells[:2] for row in rows if len(row.cells) > 1]
    sure = sum(sample.delimiter == "\t" or are_apart(*pair) for pair in pairs)
    headed = False
    if len(names) > 1:
        name = max(map(naming_of, names))
        if sample.header.cells[1].startswith(" "):  # "Links, March" may be a title.
            headed = name == Naming.URL or (name == Naming.SYNONYM and sure > 0)
        else:
            headed = name >= Naming.SYNONYM or {len(row.cells) for row in rows} == {len(names)}
    # In a plain list, only a few lines have a delimiter.
    uniform = len(pairs) == len(rows) and not any(runs_on(*pair) for pair in pairs)
    return headed, sure if headed or uniform or sure * 2 > len(rows) else 0


def usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows if row.has_url())
    return max(sorted(widths), key=widths.__getitem__, default=1)


def url_column(sample: _Sample) -> tuple[int, bool]:
    """Return the column to read, and whether the header names it."""
    names = [naming_of(text) for text in sample.header.texts()]
    if sum(map(bool, sample.header.texts())) < 2 and Naming.URL not in names:
        names = []  # A title, such as "Links", says nothing about the columns.
    looks: dict[int, list[Look]] = {column: [] for column in range(len(names))}
    for row in sample.body:
        for column, text in enumerate(row.texts()):
            if text:
                looks.setdefault(column, []).append(look_of(text))
    ranks: dict[int, tuple[Naming, Look]] = {}
    for column, seen in looks.items():
        name = names[column] if column < len(names) else Naming.OTHER
        look = max(seen, default=Look.TEXT)
        is_label = _LABEL_HEADER.search(sample.header.text(column))
        if look < Look.URL and (is_label or seen.count(Look.TEXT) * 2 > len(seen)):
            look = Look.TEXT  # The column holds names, even if one of them is Booking.com.
        if name == Naming.URL and len(names) > 1:
            look = Look.URL
        if look >= (Look.DOTTED if name >= Naming.SYNONYM else Look.HOST):
            ranks[column] = (name, look)
    if not ranks:
        # No column holds URLs. In a table, pick a column that does not exist, so no cell is read.
        return (0 if len(looks) < 2 else MOST_COLUMNS), False
    name, look = max(ranks.values())
    best = [column for column in ranks if ranks[column] == (name, look)]
    if look < Look.URL:
        # Beside whole URLs, "Domain" may be what to crawl or just a label.
        best += [
            column
            for column in ranks
            if ranks[column][1] == Look.URL
            and not SIDE_WORD.search(sample.header.text(column).lower())
        ]
    if len(best) > 1 and (name or look < Look.URL):
        raise ambiguous(sorted(best), sample.header)
    return max(best, key=lambda column: looks[column].count(look)), name > Naming.OTHER


def ambiguous(columns: list[int], header: Row) -> BadInput:
    names = [
        f"{column + 1} ({shown(name)})" if (name := header.text(column)) else str(column + 1)
        for column in columns[:10]
    ]
    return BadInput(
        f"columns {', '.join(names[:-1])} and {names[-1]} hold URLs:"
        " head only the one to crawl 'url', or write one URL a line"
    )
