"""Decodes a text file, however an editor or a spreadsheet saved it.

Charset detectors misread short windows-1252 files, and cannot read a file of mixed encodings.
"""

import codecs
import re

from crawlerproj.core.model.errors import BadInput

_SAVE_AS_TEXT = "save it as plain text, or from a spreadsheet as CSV"
_NOT_TEXT = {
    b"PK\x03\x04": f"an Excel workbook (xlsx) or another zipped file, not text: {_SAVE_AS_TEXT}",
    b"\xd0\xcf\x11\xe0": f"an Excel (xls) or Word document, not text: {_SAVE_AS_TEXT}",
    b"%PDF-": "a PDF, not text: copy its content into a plain text file",
    b"\x1f\x8b": "compressed with gzip: unpack it first",
    b"{\\rtf": "rich text (RTF): save it as plain text (in TextEdit: Format, Make Plain Text)",
}
# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_WIDE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_BOM = "\ufeff"
# As in browsers, the five bytes that windows-1252 leaves out stand for themselves.
_WINDOWS_1252 = "".join(bytes([n]).decode("cp1252", "ignore") or chr(n) for n in range(256))
_BINARY = re.compile(r"[\x00-\x08\x0e-\x19]")


def decode_saved(data: bytes) -> str:
    """Return the text with plain line feeds and no byte-order mark, or raise BadInput."""
    for signature, what in _NOT_TEXT.items():
        if data.startswith(signature):
            raise BadInput(f"this file is {what}")
    encoding = _wide_encoding(data)
    try:
        text = data.decode(encoding) if encoding else _decode_narrow(data)
    except UnicodeDecodeError:
        raise BadInput(f"this file is damaged or not text: {_SAVE_AS_TEXT}") from None
    text = text.rstrip("\x00\x1a")  # These are padding and the DOS end-of-file mark.
    if _BINARY.search(text):
        raise BadInput(f"this file is not text, or mixes encodings: {_SAVE_AS_TEXT}")
    # Windows writes \r\r\n when it translates line endings twice.
    for ending in ("\r\r\n", "\r\n", "\r"):
        text = text.replace(ending, "\n")
    # Files that were joined keep a mark at the start of each part.
    return text.lstrip(_BOM).replace("\n" + _BOM, "\n")


def _wide_encoding(data: bytes) -> str | None:
    for encoding in _WIDE:
        if data.startswith(_BOM.encode(encoding)):
            return encoding
    head = data[:4096]
    if b"\x00" not in head.rstrip(b"\x00") and head[1:] != b"\x00":
        return None
    # Without a mark, the right encoding yields the most ASCII.
    shown = {
        encoding: sum(" " <= character <= "~" for character in head.decode(encoding, "ignore"))
        for encoding in _WIDE
    }
    best = max(shown, key=lambda encoding: shown[encoding] * len(" ".encode(encoding)))
    return best if shown[best] * 16 >= len(head) else None


def _decode_narrow(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        # Line by line, since another program may have appended to a UTF-8 file.
        return "".join(map(_decode_line, data.removeprefix(codecs.BOM_UTF8).splitlines(True)))


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("latin-1").translate(_WINDOWS_1252)
