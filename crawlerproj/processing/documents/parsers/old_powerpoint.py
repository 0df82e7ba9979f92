"""Reads the text of a .ppt file, following Microsoft's [MS-PPT].

Each save may append to the file, so only records that the last save refers to are read.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from crawlerproj.processing.documents.child_protocol import Reason
from crawlerproj.processing.documents.parsers.draft import Draft, StopParsing, encrypted

_ENCRYPTED_TOKEN = 0xF3D1C4DF
_SLIDE_REFERENCE, _HEADERS_AND_FOOTERS, _SLIDE_LIST = 1011, 4057, 4080
_WIDE_TEXT, _NARROW_TEXT, _STRING = 4000, 4008, 4026
_SLIDES, _NOTES = 0, 2
_FIELD_PLACEHOLDER = "*"


class _Record(NamedTuple):
    kind: int
    instance: int
    is_container: bool
    content: memoryview


def read_old_powerpoint(stream: bytes, current_user: bytes, draft: Draft) -> None:
    token, last_save_at = struct.unpack_from("<12xII", current_user)
    if token == _ENCRYPTED_TOKEN:
        raise encrypted()
    data = memoryview(stream)
    places = _places(data, last_save_at)
    (document_id,) = struct.unpack_from("<24xI", data, last_save_at)
    for part in _records(_record_at(data, places[document_id]).content):
        if part.kind == _HEADERS_AND_FOOTERS:
            _add_text(part, draft)
        elif part.kind == _SLIDE_LIST and part.instance in (_SLIDES, _NOTES):
            slides = _add_listed(part, data, places, draft)
            if part.instance == _SLIDES:
                draft.facts["pages"] = slides


def _add_listed(listing: _Record, data: memoryview, places: dict[int, int], draft: Draft) -> int:
    """Add each slide's outline, which follows its reference in the list, and then its shapes."""
    slides: list[list[_Record]] = []
    for record in _records(listing.content):
        if record.kind == _SLIDE_REFERENCE:
            (slide_id,) = struct.unpack_from("<I", record.content)
            slides.append([_record_at(data, places[slide_id])])
        elif slides:
            slides[-1].append(record)
    for shapes, *outline in slides:
        for record in (*outline, shapes):
            _add_text(record, draft)
    return len(slides)


def _add_text(record: _Record, draft: Draft, parent_kind: int = 0) -> None:
    if record.is_container:
        for child in _records(record.content):
            _add_text(child, draft, record.kind)
    elif record.kind in (_WIDE_TEXT, _NARROW_TEXT) or (
        record.kind == _STRING and parent_kind == _HEADERS_AND_FOOTERS
    ):
        encoding = "latin-1" if record.kind == _NARROW_TEXT else "utf-16-le"
        if (text := str(record.content, encoding, "replace")).strip() != _FIELD_PLACEHOLDER:
            draft.add_line(text)


def _places(data: memoryview, save_at: int) -> dict[int, int]:
    """Return the offset of the newest version of each object, by its id."""
    places: dict[int, int] = {}
    while save_at:
        previous_at, directory_at = struct.unpack_from("<16xII", data, save_at)
        if previous_at >= save_at:
            raise StopParsing(Reason.BROKEN, "The file's list of saves runs in a circle.")
        words = (
            word for (word,) in struct.iter_unpack("<I", _record_at(data, directory_at).content)
        )
        for run in words:
            first_id, count = run & 0xFFFFF, run >> 20
            for object_id in range(first_id, first_id + count):
                places.setdefault(object_id, next(words))
        save_at = previous_at
    return places


def _records(data: memoryview) -> Iterator[_Record]:
    at = 0
    while at + 8 <= len(data):
        yield (record := _record_at(data, at))
        at += 8 + len(record.content)


def _record_at(data: memoryview, at: int) -> _Record:
    head, kind, size = struct.unpack_from("<HHI", data, at)
    return _Record(kind, head >> 4, head & 0xF == 0xF, data[at + 8 : at + 8 + size])
