"""Splits a page into the parts that both indexes hold: the page itself, then each entity."""

import hashlib
import re
from typing import NamedTuple

from crawlerproj.core.model.errors import BadInput
from crawlerproj.stores.search.index_contract import PAGE, IndexedPage
from crawlerproj.stores.search.spellings import searched
from crawlerproj.stores.search.words import spaced

# Raise this with any change to fields or tokens: indexes are then rebuilt from the log.
LAYOUT = 3
LIST = "list"


class Part(NamedTuple):
    url: str
    type: str
    entity: str | None
    title: str
    text: str
    is_list: bool = False  # The part's page mostly leads to other pages.

    def searched_fields(self) -> dict[str, str]:
        return {
            "type": self.type,
            "role": LIST if self.is_list else PAGE,
            "whole_title": digest(" ".join(spaced(self.title).split())),
            "title": searched(self.title),
            "text": searched(self.text),
        }


def parts_of(page: IndexedPage) -> list[Part]:
    if page.removed:
        return []
    text = page.text
    if page.description not in text:
        text = f"{page.description}\n{text}"
    url = _encodable(page.url)
    return [Part(url, PAGE, None, _encodable(page.title), _encodable(text), page.is_list)] + [
        Part(url, type, id, title, text, page.is_list)
        for type, id, title, text in (
            map(_encodable, (e.type, e.id, e.title, e.text)) for e in page.entities
        )
    ]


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
