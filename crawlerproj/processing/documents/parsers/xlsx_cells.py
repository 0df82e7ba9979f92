"""Reads the cells of an .xlsx file as a stream.

Spreadsheet libraries build the whole grid, which two cells in far corners make enormous.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, time, timedelta

from crawlerproj.processing.documents.parsers.archive import Archive
from crawlerproj.processing.documents.parsers.draft import Draft
from crawlerproj.processing.documents.parsers.xml_text import Event, elements

_BUILT_IN_DATE_FORMATS = frozenset(map(str, (*range(14, 23), 45, 47)))
_LITERAL = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
_DATE_CODE = re.compile("[dhy]", re.IGNORECASE)
_ESCAPE = re.compile("_x([0-9A-F]{4})_")


class Workbook:
    def __init__(self, archive: Archive, main: str) -> None:
        self._strings = [text for _, text in _values(archive.events("xl/sharedStrings.xml"), "si")]
        self._date_styles = _date_styles(archive.events("xl/styles.xml"))
        options: Mapping[str, str] = next(elements(archive.events(main), "workbookPr"), {})
        from_1904 = options.get("date1904") in ("1", "true")
        self._epoch = datetime.fromisoformat("1904-01-01" if from_1904 else "1899-12-30")

    def add_cells(self, events: Iterable[Event], draft: Draft) -> None:
        for attrs, value in _values(events, "c"):
            if attrs is None:
                draft.add("\n")
            elif value:
                draft.add(self._shown(attrs, value))
                draft.add("\t")

    def _shown(self, attrs: Mapping[str, str], value: str) -> str:
        try:
            match attrs.get("t", "n"):
                case "s":
                    return self._strings[int(value)]
                case "b":
                    return cell_text(value == "1")
                case "n" if attrs.get("s") in self._date_styles:
                    moment = self._epoch + timedelta(seconds=round(float(value) * 86_400))
                    return cell_text(moment.time() if 0 <= float(value) < 1 else moment)
                case "n":
                    return cell_text(float(value))
        except (IndexError, OverflowError, ValueError):
            pass
        return value


def cell_text(value: str | float | date | time | timedelta) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _values(events: Iterable[Event], name: str) -> Iterator[tuple[Mapping[str, str] | None, str]]:
    """Yield the attributes and text of each cell or shared string, and None at a row's end."""
    cell: Mapping[str, str] = {}
    text, wanted, in_phonetic_hint = "", False, False
    for kind, value, attrs in events:
        if kind == "text":
            if wanted and not in_phonetic_hint:
                text += value
        elif value in ("t", "v"):
            wanted = kind == "start"
        elif value == "rPh":
            in_phonetic_hint = kind == "start"
        elif value == name and kind == "start":
            cell, text = attrs, ""
        elif value == name:
            yield cell, _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
        elif value == "row" and kind == "end":
            yield None, ""


def _date_styles(events: Iterable[Event]) -> set[str]:
    date_formats = set(_BUILT_IN_DATE_FORMATS)
    formats: list[str] = []
    in_cell_styles = False
    for kind, name, attrs in events:
        if name == "cellXfs":
            in_cell_styles = kind == "start"
        elif kind == "start" and name == "xf" and in_cell_styles:
            formats.append(attrs.get("numFmtId", "0"))
        elif name == "numFmt" and _DATE_CODE.search(_LITERAL.sub("", attrs.get("formatCode", ""))):
            date_formats.add(attrs.get("numFmtId", ""))
    return {str(style) for style, format_id in enumerate(formats) if format_id in date_formats}
