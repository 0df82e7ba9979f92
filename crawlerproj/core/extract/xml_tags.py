"""Scans XML for a few tags, since real files are too often not well-formed for a parser.

The scanner ignores DTDs, so it cannot expand or fetch an entity.
"""

import html
import re
from collections.abc import Iterator
from html.entities import html5
from itertools import chain
from typing import NamedTuple

LONGEST_VALUE = 16 * 1024

_FLAGS = re.IGNORECASE | re.DOTALL | re.ASCII
_CONTENT = re.compile(r"(?>[^<]++|<!\[CDATA\[.*?]]>|<!--.*?-->)*+(?=<[^!])", _FLAGS)
_CONTENT_PART = re.compile(r"<!\[CDATA\[(.*?)]]>|<!--.*?-->|(&#?\w{1,32};)", _FLAGS)
_ATTRIBUTE = re.compile(r"""\s([\w:]++)\s*+=\s*+(?:"([^"]*)"|'([^']*)'|(\S+))""")


class Tag(NamedTuple):
    name: str  # The name is in lower case and has no prefix. An end tag's name begins with "/".
    prefix: str
    found: re.Match[str]

    def text(self) -> str:
        """Return the text up to the next tag, or an empty string if the file ends first."""
        start = self.found.end()
        content = _CONTENT.match(self.found.string, start, start + LONGEST_VALUE)
        return _plain(content[0]) if content else ""

    def attributes(self) -> dict[str, str]:
        pairs = _ATTRIBUTE.findall((self.found["attributes"] or "")[:LONGEST_VALUE])
        return {name.lower(): _plain("".join(value)) for name, *value in pairs}

    def opens(self) -> bool:
        return self.name[0] != "/" and not self.found[0].endswith("/>")


def tags_named(*names: str) -> re.Pattern[str]:
    return re.compile(
        r"<(?=[!/\w])(?:(?P<comment>!--).*?(?:-->|(?P<open_comment>\Z))"
        r"|!\[CDATA\[.*?(?:]]>|(?P<open_cdata>\Z))"
        rf"|(?P<end>/?)(?:(?P<prefix>[\w.-]++):)?(?P<name>{'|'.join(names)})"
        r"(?P<attributes>[\s/][^<>]*+)?>)",
        _FLAGS,
    )


def tags_in(pieces: Iterator[str], wanted: re.Pattern[str]) -> Iterator[Tag]:
    rest = ""
    for piece in chain(pieces, [None]):
        text = rest + (piece or "")
        # A tag near the end waits for the next piece, which may hold some of its content.
        settled = len(text) - (0 if piece is None else 2 * LONGEST_VALUE)
        rest = text[max(settled, 0) :]
        for found in wanted.finditer(text):
            if found.start() >= settled:
                break
            if found.lastgroup in ("open_comment", "open_cdata"):
                rest = ("<!-- " if found["comment"] else "<![CDATA[ ") + text[-2:]
            elif found.end() > settled:
                rest = text[found.end() :]
            if name := found["name"]:
                yield Tag(found["end"] + name.lower(), (found["prefix"] or "").lower(), found)


def _plain(content: str) -> str:
    return clean_value(_CONTENT_PART.sub(_part_as_text, content))


def _part_as_text(part: re.Match[str]) -> str:
    if not (entity := part[2]):
        return part[1] or ""
    # html.unescape alone would find "&reg" in "&region;".
    return html.unescape(entity) if entity[1] == "#" else html5.get(entity[1:], entity)


def clean_value(text: str) -> str:
    if not text.isascii():
        written = text.encode(errors="surrogateescape")
        try:
            text = written.decode()
        except UnicodeDecodeError:
            text = written.decode("cp1252", "replace")
    return "".join(map(str.strip, text.split("\n")))
