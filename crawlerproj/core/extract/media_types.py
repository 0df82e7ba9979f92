"""Finds the media type of a response from its header and its first bytes."""

import re

HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
SNIFFED_BYTES = 1024

_TYPE = re.compile(r"\s*([\w.+-]+/[\w.+-]+)", re.ASCII)
_REFUSED_FAMILIES = ("audio/", "font/", "image/", "model/", "video/", "multipart/")
_REFUSED_TYPES = frozenset(
    f"application/{name}"
    for name in (
        "gzip", "java-archive", "ogg", "vnd.android.package-archive", "vnd.debian.binary-package",
        "vnd.rar", "wasm", "x-7z-compressed", "x-apple-diskimage", "x-bzip2", "x-gzip",
        "x-iso9660-image", "x-msdownload", "x-rar-compressed", "x-tar", "x-xz",
    )
)  # fmt: skip
_GENERIC_TYPES = frozenset(
    {None, "application/octet-stream", "binary/octet-stream", "unknown/unknown"}
)
_LOOKS_LIKE_HTML = re.compile(
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?"
    rb"<(!doctype html|html|head|body|title|meta|script|iframe|h1|div|table|style|a|p|br|!--)[\s>]",
    re.IGNORECASE,
)
_IMAGE = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)"
    rb"|(?P<avif>....ftypavi[fs])|(?P<tiff>II\*\0|MM\0\*)|(?P<bmp>BM....\0\0\0\0)"
    rb"|(?P<svg>(?:\xef\xbb\xbf)?(?>\s*+<[?!][^>]*+>)*+\s*+<svg[\s>])",
    re.DOTALL,
)
_CONTROL_BYTES = bytes([*range(9), 11, *range(14, 27), *range(28, 32)])
_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OFFICE = "application/vnd.openxmlformats-officedocument."
_OFFICE_PARTS = {
    b"word/document.xml": _OFFICE + "wordprocessingml.document",
    b"ppt/presentation.xml": _OFFICE + "presentationml.presentation",
    b"xl/workbook.xml": _OFFICE + "spreadsheetml.sheet",
}
_OLD_OFFICE_STREAMS = {
    "WordDocument".encode("utf-16-le"): "application/msword",
    "PowerPoint Document".encode("utf-16-le"): "application/vnd.ms-powerpoint",
    "Workbook".encode("utf-16-le"): "application/vnd.ms-excel",
}


def declared_type(content_type: str | None) -> str | None:
    found = _TYPE.match(content_type or "")
    return found[1].lower()[:200] if found else None


def is_image(media_type: str | None) -> bool:
    return bool(media_type and media_type.startswith("image/"))


def image_type(body: bytes) -> str | None:
    found = _IMAGE.match(body[:SNIFFED_BYTES])
    return found and f"image/{found.lastgroup}".replace("svg", "svg+xml")


def is_refused(declared: str | None) -> bool:
    """Return whether the header alone shows that the body is not worth downloading."""
    return declared is not None and (
        declared.startswith(_REFUSED_FAMILIES) or declared in _REFUSED_TYPES
    )


def starts_like_media(declared: str | None, start: bytes) -> bool:
    """Return whether `sniffed_type` will refuse every body that begins with `start`."""
    return not start.startswith((_ZIP, _OLE)) and sniffed_type(declared, start) is None


def sniffed_type(declared: str | None, body: bytes) -> str | None:
    """Return the body's real type, or None if it is neither text nor a known document."""
    head = body[:SNIFFED_BYTES]
    if head.lstrip().startswith(b"%PDF-") or (declared == "application/pdf" and b"%PDF-" in head):
        return "application/pdf"
    if head.startswith(_ZIP):
        if declared and declared.startswith("application/vnd.oasis.opendocument."):
            return declared
        return _first_found(_OFFICE_PARTS, body)
    if head.startswith(_OLE):
        # An encrypted file in a modern Office format is wrapped in OLE too.
        if declared in (*_OLD_OFFICE_STREAMS.values(), *_OFFICE_PARTS.values()):
            return declared
        return _first_found(_OLD_OFFICE_STREAMS, body)
    if _LOOKS_LIKE_HTML.match(head):
        textual = declared and (declared.startswith("text/") or declared.endswith("xml"))
        return declared if textual else "text/html"
    if _is_binary(head):
        return None
    return "text/plain" if declared in _GENERIC_TYPES else declared


def _first_found(marks: dict[bytes, str], body: bytes) -> str | None:
    return next((media_type for mark, media_type in marks.items() if mark in body), None)


def _is_binary(head: bytes) -> bool:
    if head.startswith((b"\xff\xfe", b"\xfe\xff", b"<\0", b"\0<")):  # UTF-16
        return False
    # A stray control character in a page is common, so one is not enough.
    return len(head) - len(head.translate(None, _CONTROL_BYTES)) > 2 + len(head) // 50
