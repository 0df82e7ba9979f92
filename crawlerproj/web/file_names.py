"""Names the file in which a stored body is downloaded."""

import mimetypes
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

import regex

from crawlerproj.core.policy.urls import target_of

_UNSAFE = regex.compile(r"[^\p{L}\p{M}\p{N} ._-]|\p{Default_Ignorable_Code_Point}")
_LONGEST_NAME = 60  # In UTF-8 that stays within a file system's 255 bytes.
# Python's own table lacks these, unless the machine has a longer one.
_EXTENSIONS = {
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/xhtml+xml": ".xhtml",
    "application/xml": ".xml",
    "image/webp": ".webp",
}


def file_name_of(url: str, content_type: str) -> str:
    """Return the end of the URL's path in its own script, with an extension of its type."""
    last_part = PurePosixPath(target_of(url).partition("?")[0]).name
    name = _UNSAFE.sub("_", unquote(last_part))[-_LONGEST_NAME:].strip(". ") or "index"
    usual = _EXTENSIONS.get(content_type) or mimetypes.guess_extension(content_type) or ".bin"
    fitting = (usual, *mimetypes.guess_all_extensions(content_type))
    # Python counts .bat and .exe as plain text or bytes, so those types get only their usual one.
    generic = content_type in ("text/plain", "application/octet-stream")
    return name if name.lower().endswith(usual if generic else fitting) else name + usual


def attachment(name: str) -> str:
    """Return a Content-Disposition by RFC 6266, with an ASCII name for clients that need one."""
    plain = regex.sub(r"[^ -~]", "_", name)
    own = "" if plain == name else f"; filename*=UTF-8''{quote(name)}"
    return f'attachment; filename="{plain}"{own}'
