"""Reads the text of a .doc file, following Microsoft's [MS-DOC].

The body, footnotes, headers, comments and text boxes follow each other in one run of characters,
which a table of pieces maps to the file.
"""

import re
import struct
from collections.abc import Callable, Iterator

from crawlerproj.processing.documents.child_protocol import Reason
from crawlerproj.processing.documents.parsers.draft import Draft, StopParsing, encrypted

_FIRST_WORD_97_VERSION = 106
_FAST_SAVED, _ENCRYPTED, _SECOND_TABLE = 0x4, 0x100, 0x200
_TEXT_RANGE_AT, _PIECE_TABLE_AT = 0x18, 0x1A2
_FORMATTING_BLOCK = 1
_ONE_BYTE_CHARACTERS = 1 << 30
_FIELD_START, _FIELD_RESULT, _FIELD_END = "\x13", "\x14", "\x15"
_FIELD_MARK = re.compile("([\x13-\x15])")
# These characters mark the end of a cell, a column break and a non-breaking hyphen.
_MARKS = str.maketrans({"\x07": "\n", "\x0e": "\n", "\x1e": "-"})


def read_old_word(stream: Callable[[str], bytes], draft: Draft) -> None:
    in_instructions: list[bool] = []  # An open field's entry is True until its result begins.
    for piece in _pieces(stream):
        for run in _FIELD_MARK.split(piece):
            if run == _FIELD_START:
                in_instructions.append(True)
            elif run == _FIELD_RESULT:
                in_instructions[-1:] = [False] if in_instructions else []
            elif run == _FIELD_END:
                del in_instructions[-1:]
            elif not any(in_instructions):
                draft.add(run.translate(_MARKS))
        draft.check_time()


def _pieces(stream: Callable[[str], bytes]) -> Iterator[str]:
    document = stream("WordDocument")
    version, flags = struct.unpack_from("<2xH6xH", document)
    if flags & _ENCRYPTED:
        raise encrypted()
    if version < _FIRST_WORD_97_VERSION:
        if flags & _FAST_SAVED:
            raise StopParsing(
                Reason.UNSUPPORTED, "Fast-saved files of Word 95 and older are not read."
            )
        start, end = struct.unpack_from("<II", document, _TEXT_RANGE_AT)
        yield document[start:end].decode("cp1252", "replace")
        return
    table = stream("1Table" if flags & _SECOND_TABLE else "0Table")
    (at,) = struct.unpack_from("<I", document, _PIECE_TABLE_AT)
    while table[at] == _FORMATTING_BLOCK:
        at += 3 + struct.unpack_from("<H", table, at + 1)[0]
    count = (struct.unpack_from("<I", table, at + 1)[0] - 4) // 12
    bounds_at = at + 5
    places_at = bounds_at + 4 * (count + 1)
    for index in range(count):
        first, last = struct.unpack_from("<II", table, bounds_at + 4 * index)
        (place,) = struct.unpack_from("<2xI", table, places_at + 8 * index)
        if place & _ONE_BYTE_CHARACTERS:
            start = (place - _ONE_BYTE_CHARACTERS) // 2
            yield document[start : start + last - first].decode("cp1252", "replace")
        else:
            yield document[place : place + 2 * (last - first)].decode("utf-16-le", "replace")
