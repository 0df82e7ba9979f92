"""Splits a page into the parts that an index holds: its chunks, and then each entity."""

import hashlib
import re
from enum import IntEnum
from typing import NamedTuple
from urllib.parse import unquote

from crawlerproj.core.extract.chunks import LONGEST_CHUNK, Chunk, chunks_of
from crawlerproj.core.model.entity import FAQ, SITE_TYPES
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.search import PAGE
from crawlerproj.stores.search.fragments import fragments_of_a_part, has_fragments
from crawlerproj.stores.search.index_contract import IndexedEntity, IndexedPage
from crawlerproj.stores.search.languages import indexed_stems_of, language_of
from crawlerproj.stores.search.spellings import with_unpunctuated
from crawlerproj.stores.search.words import lowered, spaced

# Raise this with any change to fields or tokens: indexes are then rebuilt from the log.
LAYOUT = 6
# A part with this among its types is found only by a search for its type.
ONLY_BY_TYPE = "only by type"
_DEEPEST_FOLDER = 10
_LONGEST_ENTITY = 20_000
_MOST_ENTITIES_PLACED = 100
_WEB_URL = re.compile(r"(https?://[^/]+)?/*([^?]*)")


class Role(IntEnum):
    TOP = 0  # The first chunk of a page.
    SECTION = 1
    LIST = 2  # Any part of a page that mostly leads to other pages.
    FAQ = 3
    ENTITY = 4


class Part(NamedTuple):
    """What a hit shows."""

    url: str
    type: str
    entity: str | None
    title: str
    text: str
    anchor: str
    headings: list[str]
    language: str

    @property
    def is_a_detail(self) -> bool:
        """Tell whether it is an entity that would make a poor hit.

        One that describes the site would make a hit of every page. One without a name, such as an
        Offer, has only its type for a title, and its words are mostly in the entity around it.
        """
        return self.entity is not None and self.type in (*SITE_TYPES, self.title)


class Passages(NamedTuple):
    """The two texts of a part that are embedded. Either may be empty."""

    head: str  # The title and the heading. They are short, and so are embedded first.
    body: str


class IndexedPart(NamedTuple):
    part: Part
    role: Role
    own_title: str  # The page's title for its first chunk, and the heading for a section's.
    context: str  # The titles and headings that it stands under.
    passages: Passages

    def searched_fields(self) -> dict[str, str]:
        """Return the fields that are split at spaces: stems, words and fragments."""
        part, title = self.part, with_unpunctuated(self.own_title)
        text = with_unpunctuated(f"{self.context}\n{part.text}")
        fragments = fragments_of_a_part(title, part.text) if has_fragments(part.language) else []
        title_tokens, text_tokens = lowered(title), lowered(text)
        words = f"{title_tokens} {text_tokens}"
        return {
            "title": indexed_stems_of(title_tokens, part.language),
            "text": indexed_stems_of(text_tokens, part.language),
            "words": words if words.isascii() else spaced(f"{title}\n{text}"),
            "fragments": " ".join(fragments),
        }

    def labels(self) -> dict[str, list[str]]:
        """Return the fields that are matched as a whole."""
        part = self.part
        is_titled = self.own_title and self.role is not Role.SECTION
        return {
            "type": [part.type.lower(), *([ONLY_BY_TYPE] if part.is_a_detail else [])],
            "language": [part.language or "none"],
            "whole_title": [title_label(self.own_title if part.entity else part.title)]
            if is_titled
            else [],
            "vector": [f"{vector_key(text):x}" for text in self.passages if text],
        }


def parts_of(page: IndexedPage) -> list[IndexedPart]:
    if page.removed:
        return []
    url, title, text = map(_encodable, (page.url, page.title, page.text))
    language = language_of(page.language, f"{title}\n{text[:5000]}")
    chunks = chunks_of(url, text, page.headings) or [Chunk(url, "", "", (), "", True)]
    parts = [
        _of_a_chunk(page, title, chunk, language, is_first=number == 0)
        for number, chunk in enumerate(chunks)
    ]
    for number, entity in enumerate(page.entities):
        nearby = chunks if number < _MOST_ENTITIES_PLACED else []
        parts.append(_of_an_entity(page, entity, nearby, language))
    return parts


def name_of_a_page(title: str, headings: list[str]) -> str:
    """A page's title often ends in the site's name, which its first heading lacks."""
    return headings[0] if headings and headings[0] in title else title


def _of_a_chunk(
    page: IndexedPage, title: str, chunk: Chunk, language: str, *, is_first: bool
) -> IndexedPart:
    headings, text = list(chunk.headings), chunk.body if chunk.opens_a_section else chunk.text
    heading = headings[-1] if headings else ""
    name = name_of_a_page(title, headings)
    head = name if heading in name else f"{name}: {heading}".removeprefix(": ")
    body = f"{heading or name}\n{text}" if text else ""
    if is_first:
        own_title, context = title if heading in title else f"{title}\n{heading}", headings[:-1]
        if page.description not in page.text:
            context = [*context, _encodable(page.description)]
    elif chunk.opens_a_section:
        own_title, context = heading, [name, *(each for each in headings[:-1] if each != name)]
    else:
        own_title, context = "", [name, *(each for each in headings if each != name)]
    role = Role.LIST if page.is_list else Role.TOP if is_first else Role.SECTION
    passages = Passages(head if is_first else "", "") if page.is_list else Passages(head, body)
    shown = text or (_encodable(page.description) if is_first else "")
    part = Part(chunk.url, PAGE, None, title, shown, chunk.anchor, headings, language)
    return IndexedPart(part, role, own_title, "\n".join(context), passages)


def _of_an_entity(
    page: IndexedPage, entity: IndexedEntity, chunks: list[Chunk], language: str
) -> IndexedPart:
    url, type, id = map(_encodable, (page.url, entity.type, entity.id))
    title, text = _encodable(entity.title), _encodable(entity.text[:_LONGEST_ENTITY])
    place = next((c for c in chunks if title in c.headings[-1:]), None) or next(
        (chunk for chunk in chunks if title in chunk.text), None
    )
    anchor, headings = (place.anchor, list(place.headings)) if place else ("", [])
    role = Role.LIST if page.is_list and type != FAQ else Role.FAQ if type == FAQ else Role.ENTITY
    body = f"{title}\n{text[:LONGEST_CHUNK]}" if text else ""
    passages = Passages("", "") if type in SITE_TYPES else Passages(title, body)
    part = Part(url, type, id, title, text, anchor, headings, language)
    return IndexedPart(part, role, title, "", passages)


def folders_of(url: str) -> list[str]:
    """Return a label for each folder that the URL lies in, with and without its origin."""
    origin, segments = _split(url)
    paths = ["/".join(segments[:depth]) for depth in range(len(segments) + 1)]
    return [digest(f"{start}/{path}") for start in {"", origin} for path in paths]


def folder_labels(under: str) -> list[str]:
    """Return a label for each folder that may be meant: a.b/c is a path, or a URL as typed."""
    schemes = ("",) if under.startswith("/") or "://" in under else ("", "https://", "http://")
    meant = (_split(scheme + under) for scheme in schemes)
    return [digest(f"{origin}/{'/'.join(segments)}") for origin, segments in meant]


def lies_under(url: str, under: str) -> bool:
    return not set(folder_labels(under)).isdisjoint(folders_of(url))


def _split(url: str) -> tuple[str, list[str]]:
    found = _WEB_URL.match(url)
    assert found
    segments = [segment for segment in unquote(found[2]).split("/") if segment]
    return (found[1] or "").lower(), segments[:_DEEPEST_FOLDER]


def title_label(title: str) -> str:
    return digest(" ".join(spaced(title).split()))


def vector_key(passage: str) -> int:
    """Name a vector by its text, so that equal text is embedded once. 0 stands for no text."""
    return int(digest(passage)[:15], 16) if passage else 0


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=16).hexdigest()


def checked_id(crawler: str) -> str:
    """Return a crawler id after checking it, since it becomes a folder name or part of a URL."""
    if not re.fullmatch("[0-9a-f]{12}", crawler):
        raise BadInput(f"{crawler!r} is not a crawler's id")
    return crawler


def _encodable(text: str) -> str:
    """Replace lone surrogates, which JSON on a page can contain but UTF-8 cannot encode."""
    return text if text.isascii() else text.encode(errors="replace").decode()
