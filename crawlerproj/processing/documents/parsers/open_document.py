"""Reads OpenDocument texts, presentations, drawings and spreadsheets."""

from dataclasses import replace

from crawlerproj.processing.documents.parsers.archive import Archive
from crawlerproj.processing.documents.parsers.draft import Draft, encrypted
from crawlerproj.processing.documents.parsers.xml_text import (
    Dialect,
    add_properties,
    add_text,
    elements,
)

_TEXT = Dialect(
    text_in=frozenset({"h", "p"}),
    skipped=frozenset(
        {"binary-data", "creator", "date", "note-citation", "page-number", "tracked-changes"}
    ),
    separators={"h": "\n", "line-break": "\n", "p": "\n", "s": " ", "tab": "\t"},
)
# A repeated row or cell is read once, which is what keeps sparse sheets cheap.
_CELLS = replace(_TEXT, separators={**_TEXT.separators, "p": "\t", "table-row": "\n"})
_BODIES = {"text": "ODT", "spreadsheet": "ODS", "presentation": "ODP", "drawing": "ODG"}
_PROPERTIES = {
    "title": "title",
    "initial-creator": "author",
    "creator": "author",
    "creation-date": "created",
    "date": "modified",
}


def read_open_document(archive: Archive, draft: Draft) -> None:
    keys = elements(archive.events("META-INF/manifest.xml"), "encryption-data")
    if next(keys, None) is not None:
        raise encrypted()
    add_properties(archive.events("meta.xml"), _PROPERTIES, draft)
    names = (name for kind, name, _ in archive.events("content.xml") if kind == "start")
    name = draft.facts["format"] = next((_BODIES[name] for name in names if name in _BODIES), "ODF")
    add_text(archive.events("content.xml"), _CELLS if name == "ODS" else _TEXT, draft)
    if name == "ODT":  # Only a text document has real headers and footers in styles.xml.
        add_text(archive.events("styles.xml"), _TEXT, draft)
