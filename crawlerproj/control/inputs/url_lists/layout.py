"""Finds the delimiter, the header and the URL column from the first rows.

`csv.Sniffer` is not used, because it cuts URLs at the commas that they contain.
"""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from crawlerproj.control.inputs.url_lists.cells import (
    SECONDARY_URL_WORD,
    HeaderMatch,
    UrlConfidence,
    are_separate_cells,
    continues_url,
    header_match,
    quoted_for_message,
    resembles_url,
    url_confidence,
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
                below = (url_confidence(later.text(column)) for later in rows[index + 1 :])
                if (
                    header_match(name) >= HeaderMatch.SYNONYM
                    and max(below, default=0) >= UrlConfidence.HOST
                ):
                    return _Sample(delimiter, row, rows[index + 1 :])
    above = rows[: with_url[0]] if with_url else rows[:10]
    # A malformed URL must be reported, so it does not count as a title.
    start = next(
        (index for index, row in enumerate(above) if any(map(resembles_url, row.texts()))),
        len(above),
    )
    # The header is the last row that names a URL column, or else the last row above the URLs.
    if named := [index for index in range(start) if _is_header(rows[index], bool(with_url))]:
        start = named[-1] + 1
    elif not with_url:
        start = 0
    return _Sample(delimiter, rows[start - 1] if start else Row(0, []), rows[start:])


def _is_header(row: Row, may_be_title: bool) -> bool:
    names = [header_match(text) for text in row.texts() if text]
    if len(names) > 1 and all(cell.strip() and cell[0] != " " for cell in row.cells):
        return max(names) >= HeaderMatch.MENTION
    return max(names, default=0) >= (HeaderMatch.URL if may_be_title else HeaderMatch.SYNONYM)


def best_sample(text: str) -> _Sample:
    samples = [sample_with(text, delimiter) for delimiter in _DELIMITERS if delimiter in text]
    best = max(samples, key=_table_score, default=None)
    if best is not None and _table_score(best) > (False, 0):
        return best
    plain = sample_with(text, PLAIN)
    if header_match(plain.header.text(0)) >= HeaderMatch.SYNONYM:
        return plain
    for delimiter, _, body in samples:
        rows = [row for row in body if row.has_url()]
        alike = len(rows) > 1 and len({len(row.cells) for row in rows}) == 1
        if not alike or len(rows[0].cells) == 1:
            continue
        pairs = [row.cells[:2] for row in rows]
        if any(are_separate_cells(*pair) for pair in pairs) or not any(
            continues_url(*pair) for pair in pairs
        ):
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
    sure = sum(sample.delimiter == "\t" or are_separate_cells(*pair) for pair in pairs)
    headed = False
    if len(names) > 1:
        name = max(map(header_match, names))
        if sample.header.cells[1].startswith(" "):  # "Links, March" may be a title.
            headed = name == HeaderMatch.URL or (name == HeaderMatch.SYNONYM and sure > 0)
        else:
            headed = name >= HeaderMatch.SYNONYM or {len(row.cells) for row in rows} == {len(names)}
    # In a plain list, only a few lines have a delimiter.
    uniform = len(pairs) == len(rows) and not any(continues_url(*pair) for pair in pairs)
    return headed, sure if headed or uniform or sure * 2 > len(rows) else 0


def usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows if row.has_url())
    return max(sorted(widths), key=widths.__getitem__, default=1)


def url_column(sample: _Sample) -> tuple[int, bool]:
    """Return the column to read, and whether the header names it."""
    names = [header_match(text) for text in sample.header.texts()]
    if sum(map(bool, sample.header.texts())) < 2 and HeaderMatch.URL not in names:
        names = []  # A title, such as "Links", says nothing about the columns.
    confidences: dict[int, list[UrlConfidence]] = {column: [] for column in range(len(names))}
    for row in sample.body:
        for column, text in enumerate(row.texts()):
            if text:
                confidences.setdefault(column, []).append(url_confidence(text))
    ranks: dict[int, tuple[HeaderMatch, UrlConfidence]] = {}
    for column, seen in confidences.items():
        name = names[column] if column < len(names) else HeaderMatch.OTHER
        confidence = max(seen, default=UrlConfidence.TEXT)
        is_label = _LABEL_HEADER.search(sample.header.text(column))
        if confidence < UrlConfidence.URL and (
            is_label or seen.count(UrlConfidence.TEXT) * 2 > len(seen)
        ):
            confidence = (
                UrlConfidence.TEXT
            )  # The column holds names, even if one of them is Booking.com.
        if name == HeaderMatch.URL and len(names) > 1:
            confidence = UrlConfidence.URL
        if confidence >= (
            UrlConfidence.DOTTED if name >= HeaderMatch.SYNONYM else UrlConfidence.HOST
        ):
            ranks[column] = (name, confidence)
    if not ranks:
        # No column holds URLs. In a table, pick a column that does not exist, so no cell is read.
        return (0 if len(confidences) < 2 else MOST_COLUMNS), False
    name, confidence = max(ranks.values())
    best = [column for column in ranks if ranks[column] == (name, confidence)]
    if confidence < UrlConfidence.URL:
        # Beside whole URLs, "Domain" may be what to crawl or just a label.
        best += [
            column
            for column in ranks
            if ranks[column][1] == UrlConfidence.URL
            and not SECONDARY_URL_WORD.search(sample.header.text(column).lower())
        ]
    if len(best) > 1 and (name or confidence < UrlConfidence.URL):
        raise ambiguous(sorted(best), sample.header)
    return max(
        best, key=lambda column: confidences[column].count(confidence)
    ), name > HeaderMatch.OTHER


def ambiguous(columns: list[int], header: Row) -> BadInput:
    names = [
        f"{column + 1} ({quoted_for_message(name)})"
        if (name := header.text(column))
        else str(column + 1)
        for column in columns[:10]
    ]
    return BadInput(
        f"columns {', '.join(names[:-1])} and {names[-1]} hold URLs:"
        " head only the one to crawl 'url', or write one URL a line"
    )
