"""Cuts text into rows of cells."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from crawlerproj.control.inputs.url_lists.cells import UrlConfidence, cleaned, url_confidence

MOST_COLUMNS = 1000
# No line holds a line break, so a plain list is a table of one column.
PLAIN = "\n"
# "#;Name;URL" and "#1;Shop;..." are rows of a numbered table.
_COMMENT = re.compile(r"""[^\S\t]*"?#(?!\d+"?[\t;|,]|"?[\t;|,](?!.*[./]))""")


class Row(NamedTuple):
    line: int
    cells: list[str]  # The cells keep their quotes and spaces.

    def text(self, column: int) -> str:
        return cleaned(self.cells[column]) if column < len(self.cells) else ""

    def texts(self) -> list[str]:
        return [cleaned(cell) for cell in self.cells]

    def has_url(self) -> bool:
        return any(url_confidence(text) >= UrlConfidence.HOST for text in self.texts())


def rows_in(text: str, delimiter: str) -> Iterator[Row]:
    """Yield the rows that are not empty. Unlike in `csv`, an unclosed quote swallows no lines."""
    mark = re.escape(delimiter)
    space = rf"[^\S\n{mark}]*+"
    cell = re.compile(rf'{space}"(?>[^"]++|"")*+"{space}(?![^\n{mark}])|[^\n{mark}]*')
    filled = re.compile(rf'[^\s"`=\-{mark}]')  # Ruled lines count as empty.
    some_line = re.compile(r".+")
    line, counted, end = 1, 0, 0
    while found := some_line.search(text, end):
        start, end = found.span()
        line, counted = line + text.count("\n", counted, start), start
        if _COMMENT.match(found[0]):
            continue
        if delimiter == PLAIN or '"' not in found[0]:
            cells = found[0].split(delimiter, MOST_COLUMNS)
        else:
            cells, end = [], start - 1
            while (not cells or text.startswith(delimiter, end)) and (
                found := cell.match(text, end + 1)
            ):
                cells.append(found[0])
                end = found.end()
        if filled.search(text, start, end):
            yield Row(line, cells[:MOST_COLUMNS])
