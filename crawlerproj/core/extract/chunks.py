"""Cuts a page's text into chunks: its sections, and pieces of those that are long."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple
from zlib import crc32

from crawlerproj.core.model.search import Heading, link_to

LONGEST_CHUNK = 1200  # A small embedding model reads about this many characters.
_SHORTEST_PIECE = 350
_VERY_LONG = 32_000
_MOST_CANDIDATES = 64
_OPENING = 12
# A text is cut at the best kind of break that it has.
_BREAKS = [re.compile(each) for each in (r"\n\n+", r"\n", r"[.!?] |[\u3002\uff01\uff1f]", " ")]


@dataclass(frozen=True, slots=True)
class Chunk:
    url: str
    name: str  # It tells the chunk from the others of its page, and survives edits.
    anchor: str
    headings: tuple[str, ...]  # The outermost comes first.
    text: str  # A section's first chunk starts with its heading.
    opens_a_section: bool

    @property
    def id(self) -> str:
        return _digest(f"{self.url}\n{self.name}")

    @property
    def body(self) -> str:
        """Return the text without the heading."""
        return self.text.removeprefix(self.headings[-1]).lstrip() if self.headings else self.text

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "url": self.url,
            "link": link_to(self.url, self.anchor),
            "headings": list(self.headings),
            "text": self.text,
            "hash": _digest(self.text),
        }


class _Section(NamedTuple):
    name: str
    anchor: str
    headings: tuple[str, ...]
    text: str


def chunks_of(url: str, text: str, headings: Sequence[Heading]) -> list[Chunk]:
    chunks = []
    for name, anchor, path, whole in _sections(text, headings):
        seen = Counter[str]()
        for number, piece in enumerate(_pieces(whole)):
            # A later piece is named by the words that chose its cut, so others may come and go.
            opening = piece[:_OPENING] if number else ""
            seen[opening] += 1
            place = f"{name}\n{opening}\n{seen[opening]}"
            chunks.append(Chunk(url, place, anchor, path, piece, opens_a_section=number == 0))
    return chunks


def _sections(text: str, headings: Sequence[Heading]) -> Iterator[_Section]:
    if before := text[: headings[0].start if headings else None].strip():
        yield _Section("", "", (), before)
    above: list[tuple[Heading, str]] = []
    seen = Counter[str]()
    for heading, following in zip(headings, [*headings[1:], None], strict=False):
        title = " ".join(text[heading.start : heading.end].split())
        above = [*(each for each in above if each[0].level < heading.level), (heading, title)]
        body = text[heading.end : following.start if following else None].strip()
        if not body and following and following.level > heading.level:
            continue  # The sections under it have it among their headings.
        # A heading that opens the page needs no anchor, and the page may be renamed.
        is_top = heading.start == 0
        name = "top" if is_top else heading.anchor or title
        seen[name] += 1
        anchors = [each.anchor for each, _ in above if each.anchor and each.start]
        yield _Section(
            f"{name}\n{seen[name]}",
            anchors[-1] if anchors else "",
            tuple(title for _, title in above),
            f"{title}\n\n{body}".strip(),
        )


def _pieces(text: str) -> Iterator[str]:
    if len(text) > LONGEST_CHUNK:
        cut = _cut_in(text)
        yield from _pieces(text[:cut].rstrip())
        yield from _pieces(text[cut:].lstrip("\n"))
    elif text:
        yield text


def _cut_in(text: str) -> int:
    """Choose a break by the words after it, so that an edit elsewhere seldom moves it."""
    # A very long text is cut nearer its middle, or lines that all begin alike would take too long.
    margin = max(_SHORTEST_PIECE, len(text) // _VERY_LONG * _VERY_LONG // 8)
    for kind in _BREAKS:
        if cuts := [found.end() for found in kind.finditer(text, margin, len(text) - margin)]:
            if len(cuts) > _MOST_CANDIDATES and kind is _BREAKS[-1]:
                return cuts[len(cuts) // 2]
            return min(
                cuts, key=lambda at: crc32(text[at : at + _OPENING].encode(errors="replace"))
            )
    return len(text) // 2


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()
