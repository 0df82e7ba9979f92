"""Reads Word, PowerPoint and Excel files from before 2007, which are OLE compound files."""

import io
import struct
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import olefile
from python_calamine import CalamineWorkbook, PasswordError

from crawlerproj.processing.documents.child_protocol import Reason
from crawlerproj.processing.documents.parsers.draft import Draft, StopParsing, encrypted
from crawlerproj.processing.documents.parsers.old_powerpoint import read_old_powerpoint
from crawlerproj.processing.documents.parsers.old_word import read_old_word
from crawlerproj.processing.documents.parsers.xlsx_cells import cell_text

_CODE_PAGE, _TITLE, _AUTHOR, _CREATED, _MODIFIED = 1, 2, 4, 12, 13
_WIDE_STRING = 31
_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)
_ENCODINGS = {1200: "utf-16-le", 10000: "mac_roman"}


def read_old_office(body: bytes, draft: Draft) -> None:
    container = olefile.OleFileIO(io.BytesIO(body))

    def stream(name: str) -> bytes:
        return bytes(container.openstream(name).read())

    if container.exists("EncryptedPackage"):  # A modern file with a password is wrapped in OLE.
        raise encrypted()
    with suppress(Exception):  # Missing or damaged properties must not cost the text.
        _add_properties(stream("\x05SummaryInformation"), draft)
    if container.exists("WordDocument"):
        draft.facts["format"] = "DOC"
        read_old_word(stream, draft)
    elif container.exists("PowerPoint Document"):
        draft.facts["format"] = "PPT"
        read_old_powerpoint(stream("PowerPoint Document"), stream("Current User"), draft)
    elif container.exists("Workbook") or container.exists("Book"):
        draft.facts["format"] = "XLS"
        _read_old_excel(body, draft)
    else:
        raise StopParsing(Reason.BROKEN, "The file holds no document, presentation or workbook.")


def _add_properties(summary: bytes, draft: Draft) -> None:
    """Parse the [MS-OLEPS] summary. `olefile` can spin for minutes on one damaged length."""
    section = summary[struct.unpack_from("<44xI", summary)[0] :]
    (count,) = struct.unpack_from("<4xI", section)
    places = dict(struct.iter_unpack("<II", section[8 : 8 + 8 * count]))
    for name, key in (("created", _CREATED), ("modified", _MODIFIED)):
        if key in places:
            (ticks,) = struct.unpack_from("<4xQ", section, places[key])
            draft.date(name, _EPOCH + timedelta(microseconds=ticks // 10))
    (code_page,) = struct.unpack_from("<4xH", section, places[_CODE_PAGE])
    for name, key in (("title", _TITLE), ("author", _AUTHOR)):
        if key in places:
            kind, length = struct.unpack_from("<II", section, places[key])
            value = section[places[key] + 8 :]
            if kind == _WIDE_STRING:
                text = value[: 2 * length].decode("utf-16-le", "replace")
            else:
                text = value[:length].decode(_ENCODINGS.get(code_page, f"cp{code_page}"), "replace")
            draft.describe(name, text.partition("\0")[0])


def _read_old_excel(body: bytes, draft: Draft) -> None:
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(body))
    except PasswordError:
        raise encrypted() from None
    draft.facts["sheets"] = len(workbook.sheet_names)
    for name in workbook.sheet_names:
        draft.add_line(name)
        sheet = workbook.get_sheet_by_name(name)
        for row in sheet.iter_rows() if sheet.start else ():
            if row.count("") < len(row):
                draft.add_line("\t".join(cell_text(cell) for cell in row if cell != ""))
