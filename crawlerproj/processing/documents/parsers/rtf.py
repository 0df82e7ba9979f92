"""Reads the text, title and author of an RTF file."""

import re

from striprtf.striprtf import rtf_to_text

from crawlerproj.processing.documents.parsers.draft import Draft

_PROPERTY = re.compile(r"\{\\(title|author) ([^{}]{1,2000})\}")
_CODE_PAGE = re.compile(r"\\ansicpg\d+")


def read_rtf(body: bytes, draft: Draft) -> None:
    draft.facts["format"] = "RTF"
    source = body.decode("cp1252", "replace")
    code_page = found[0] if (found := _CODE_PAGE.search(source)) else ""
    for name, value in _PROPERTY.findall(source):
        draft.describe(name, _plain(f"{{\\rtf1{code_page} {value}}}"))
    draft.add(_plain(source))


def _plain(source: str) -> str:
    return str(rtf_to_text(source, errors="replace"))  # type: ignore[no-untyped-call]
