"""Reads start URLs from a plain list or a spreadsheet's CSV.

The first rows decide the delimiter, the header and the column. The rest is read in one pass.
"""

import re
from dataclasses import dataclass

from crawlerproj.control.inputs.saved_text import decode_saved
from crawlerproj.control.inputs.url_lists.cells import (
    UrlConfidence,
    are_separate_cells,
    cleaned,
    continues_url,
    url_confidence,
    url_in,
)
from crawlerproj.control.inputs.url_lists.layout import (
    ambiguous,
    best_sample,
    sample_with,
    url_column,
    usual_width,
)
from crawlerproj.control.inputs.url_lists.row_splitting import PLAIN, Row, rows_in
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.options import MOST_PAGES

MOST_LIST_BYTES = 50_000_000
_SEP_LINE = re.compile(r'\s*"?sep=([^\w\n"])"?[\t;|, ]*$', re.IGNORECASE | re.MULTILINE)
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")


@dataclass(frozen=True, slots=True)
class UrlList:
    urls: list[str]
    problems: list[str]


class NoUrls(BadInput):
    def __init__(self, problems: list[str]) -> None:
        super().__init__(
            f"no URL found: write one a line, or in a column headed 'url'{_first(problems)}"
        )
        self.problems = problems


def read_url_list(data: bytes) -> UrlList:
    """Return the distinct URLs in order and a problem for each bad line, or raise BadInput."""
    text = re.sub("[\x0b\x0c\x85\u2028\u2029]", "\n", _INVISIBLE.sub("", decode_saved(data)))
    if declared := _SEP_LINE.match(text):
        text = "\n" * declared[0].count("\n") + text[declared.end() :]
    sample = sample_with(text, declared[1]) if declared else best_sample(text)
    column, named = url_column(sample)
    width = len(sample.header.cells) if named else usual_width(sample.body)
    header = [name.lower() for name in sample.header.texts()]
    urls: dict[str, None] = {}
    problems: list[str] = []
    for row in rows_in(text, sample.delimiter):
        if row.line <= sample.header.line:
            continue
        at = column if named else _only_url_cell(row, column, sample.header)
        try:
            urls[url_in(_whole_cell(row, at, width, sample.delimiter))] = None
        except BadInput as error:
            if [name.lower() for name in row.texts()] != header:
                problems.append(f"line {row.line}: {error}")
        if len(urls) > MOST_PAGES:
            raise BadInput(f"the list has more than {MOST_PAGES:,} URLs: split it between crawlers")
        if len(problems) > MOST_PAGES:
            raise BadInput(f"more than {MOST_PAGES:,} lines hold no URL{_first(problems)}")
    if not urls:
        raise NoUrls(problems)
    return UrlList(list(urls), problems)


def _first(problems: list[str]) -> str:
    return "".join(f"\n  {problem}" for problem in problems[:5])


def _only_url_cell(row: Row, usual: int, header: Row) -> int:
    """Return the column that holds this row's URL, for a table whose header names none."""
    if len(row.cells) == 1:
        return 0 if usual == 0 or row.has_url() else usual
    confidences = [url_confidence(text) for text in row.texts()]
    found = [
        column
        for column, confidence in enumerate(confidences)
        if confidence == UrlConfidence.URL or (column == usual and confidence == UrlConfidence.HOST)
    ]
    if len(found) > 1:
        raise ambiguous(found, header)
    return found[0] if found else usual


def _whole_cell(row: Row, column: int, width: int, delimiter: str) -> str:
    """Return the cell's URL. If an unquoted delimiter split it, rejoin it or raise BadInput."""
    url, after = row.text(column), row.cells[column + 1 :]
    if delimiter == PLAIN and row.cells[0].rstrip().endswith((",", ";")):
        return cleaned(row.cells[0].rstrip().rstrip(",;"))  # Quotes keep such an ending.
    extra = delimiter != "\t" and after and any(map(str.strip, row.cells[width:]))
    if not extra or are_separate_cells(row.cells[column], after[0]):
        return url
    if column == width - 1 and continues_url(url, after[0]):
        return cleaned(delimiter.join(row.cells[column:]).rstrip(delimiter))
    raise BadInput(f"too many cells: put a URL that has {delimiter!r} in double quotes")
