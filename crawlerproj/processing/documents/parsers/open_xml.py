"""Reads Word, PowerPoint and Excel files in the formats used since 2007."""

import posixpath
import re
from typing import NamedTuple

from crawlerproj.processing.documents.child_protocol import Reason
from crawlerproj.processing.documents.parsers.archive import Archive
from crawlerproj.processing.documents.parsers.draft import Draft, StopParsing
from crawlerproj.processing.documents.parsers.xlsx_cells import Workbook
from crawlerproj.processing.documents.parsers.xml_text import (
    Dialect,
    add_properties,
    add_text,
    elements,
)

_TEXT = Dialect(
    text_in=frozenset({"t"}),
    # A fallback repeats a text box for old programs, and `fld` is a slide's number or date.
    skipped=frozenset({"Fallback", "del", "fld", "moveFrom", "pPr", "rPh", "rt"}),
    separators={
        **dict.fromkeys(("br", "comment", "cr", "p"), "\n"),
        **dict.fromkeys(("ptab", "tab"), "\t"),
        "noBreakHyphen": "-",
    },
)
_PROPERTIES = {"title": "title", "creator": "author", "created": "created", "modified": "modified"}
_BESIDE_WORD_BODY = re.compile(
    r"word/(header|footer|footnotes|endnotes|comments|diagrams/data|charts/chart)\d*\.xml"
)
_ATTACHED_KINDS = ("chart", "comments", "diagramData", "drawing", "notesSlide")


class _Link(NamedTuple):
    kind: str
    part: str


def read_open_xml(archive: Archive, draft: Draft) -> None:
    mains = [link.part for link in _links(archive, "").values() if link.kind == "officeDocument"]
    mains += ["word/document.xml", "ppt/presentation.xml", "xl/workbook.xml"]
    main = next((part for part in mains if part in archive), "")
    readers = {"word": _read_word, "ppt": _read_slides, "xl": _read_sheets}
    read = readers.get(posixpath.dirname(main))
    if not read or not main.endswith(".xml"):
        raise StopParsing(
            Reason.UNSUPPORTED, "The zip holds no document, presentation or workbook."
        )
    try:
        add_properties(archive.events("docProps/core.xml"), _PROPERTIES, draft)
    finally:  # Damaged properties must not cost the text.
        read(archive, main, draft)


def _read_word(archive: Archive, main: str, draft: Draft) -> None:
    draft.facts["format"] = "DOCX"
    for part in (main, *sorted(filter(_BESIDE_WORD_BODY.fullmatch, archive))):
        add_text(archive.events(part), _TEXT, draft)


def _read_slides(archive: Archive, main: str, draft: Draft) -> None:
    slides = [part for _, part in _listed(archive, main, "sldId", "ppt/slides/slide")]
    draft.facts.update(format="PPTX", pages=len(slides))
    for slide in slides:
        add_text(archive.events(slide), _TEXT, draft)
        _add_attachments(archive, slide, draft)


def _read_sheets(archive: Archive, main: str, draft: Draft) -> None:
    sheets = _listed(archive, main, "sheet", "xl/worksheets/sheet")
    draft.facts.update(format="XLSX", sheets=len(sheets))
    workbook = Workbook(archive, main)
    for name, sheet in sheets:
        draft.add_line(name)
        workbook.add_cells(archive.events(sheet), draft)
        _add_attachments(archive, sheet, draft)


def _add_attachments(archive: Archive, part: str, draft: Draft) -> None:
    for link in _links(archive, part).values():
        if link.kind in _ATTACHED_KINDS:
            add_text(archive.events(link.part), _TEXT, draft)


def _listed(archive: Archive, main: str, element: str, stem: str) -> list[tuple[str, str]]:
    """Return each slide's or sheet's name and part, in the author's order or else by file name."""
    links = _links(archive, main)
    listed = [
        (attrs.get("name", ""), links[value].part)
        for attrs in elements(archive.events(main), element)
        for key, value in attrs.items()
        if key.endswith(":id") and value in links
    ]
    found = sorted((len(part), part) for part in archive if part.startswith(stem))
    return listed or [("", part) for _, part in found]


def _links(archive: Archive, part: str) -> dict[str, _Link]:
    folder, name = posixpath.split(part)
    events = archive.events(posixpath.join(folder, "_rels", name + ".rels"))
    return {
        attrs.get("Id", ""): _Link(
            kind=posixpath.basename(attrs.get("Type", "")),
            part=posixpath.normpath(posixpath.join(folder, attrs.get("Target", ""))).lstrip("/"),
        )
        for attrs in elements(events, "Relationship")
    }
