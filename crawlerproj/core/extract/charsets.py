"""Finds a page's charset: by BOM, header, meta tag or valid UTF-8, or else windows-1252.

w3lib's `html_to_unicode` can panic, and it misreads some windows-1252 pages that declare nothing.
"""

import re

from w3lib.encoding import read_bom, resolve_encoding, to_unicode

_IN_HEADER = re.compile(r"""charset\s*=\s*["']?\s*([\w:.-]+)""", re.IGNORECASE | re.ASCII)
_IN_PAGE = re.compile(
    rb"""<!--.*?(?:-->|\Z)|(?:<meta\s[^<>]*?charset|<\?xml\s[^<>]*?encoding)\s*=\s*["']?\s*([\w:.-]+)""",
    re.IGNORECASE | re.DOTALL,
)
_PRESCAN_BYTES = 8192
_LATE_TAG_BYTES = 1024 * 1024


def as_utf8(body: bytes, content_type: str | None) -> tuple[bytes, str]:
    """Return the page in UTF-8, and the charset that it came in."""
    charset, bom = read_bom(body)
    body = body.removeprefix(bom or b"")
    charset = charset or _from_header(content_type) or _declared_charset(body)
    if charset in (None, "utf-8") and _is_utf8(body):
        return body, "utf-8"
    # Browsers obey a late tag too. Only a page that is not UTF-8 pays for the longer search.
    charset = charset or _declared_charset(body, _LATE_TAG_BYTES) or "cp1252"
    return to_unicode(body, charset).encode(errors="replace"), charset


def stream_charset(head: bytes) -> str:
    """Return the charset of a file that begins with `head`, taking UTF-8 if it names none."""
    return read_bom(head)[0] or _declared_charset(head) or "utf-8"


def _from_header(content_type: str | None) -> str | None:
    found = _IN_HEADER.search(content_type or "")
    return resolve_encoding(found[1]) if found else None


def _declared_charset(body: bytes, within: int = _PRESCAN_BYTES) -> str | None:
    if body.startswith(b"<\0") or body[1:4:2] == b"\0\0":
        return "utf-16-le"
    if body.startswith(b"\0<") or body[0:4:2] == b"\0\0":
        return "utf-16-be"
    for found in _IN_PAGE.finditer(body, 0, within):
        if found[1] and (charset := resolve_encoding(found[1].decode())):
            if charset == "x-user-defined":
                return "cp1252"
            # A tag that could be read as ASCII is not in UTF-16, whatever it says.
            return "utf-8" if charset.startswith("utf-16") else charset
    return None


def _is_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return True
