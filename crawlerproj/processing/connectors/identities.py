"""Gives schema.org items ids that survive edits, and that are equal on pages about one thing.

An id is made from one page alone. In doubt a thing gets two ids, rather than two things one.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from crawlerproj.core.model.entity import SITE_TYPES, entity_id
from crawlerproj.processing.connectors.item_graph import Item

_CODES = ("sku", "gtin", "gtin13", "gtin14", "gtin12", "gtin8", "isbn")
_NO_CODE = re.compile(r"[\W0]*|n/?a|none|null|undefined|unknown|default|sku", re.IGNORECASE)
_NAMES = ("name", "headline", "author")
_DISTINGUISHING = ("startDate", "address", "location", "author", "seller", "priceCurrency")
# Items of these types carry the code or the URL of the thing that they are about.
_DEPENDENT_TYPES = ("Offer", "AggregateOffer", "Review", "Comment")
# A thing has one of each of these, so all pages that describe the thing mean the same one.
_SINGLE_RELATIONS = ("offers", "brand", "manufacturer", "publisher", "seller", "author")
_WEB_ADDRESS = re.compile(r"https?://(?:www\.)?([^/?#]+)([^?#]*?)/?([?#].*)?", re.DOTALL)


class _Address(NamedTuple):
    site: str
    path: str
    rest: str


class _Key(NamedTuple):
    parts: tuple[str, ...]
    site_wide: bool = False
    certain: bool = False  # Items with a certain key are the same, whatever else they say.


class Identities:
    def __init__(self, url: str) -> None:
        self.ids: dict[Item, str] = {}
        self._url = url
        self._page = _address(url) or _Address(url, "", "")
        self._shared: set[Item] = set()  # Other pages may give these the same id.

    def add(
        self, siblings: list[Item], parent: Item | None = None, relation: str = ""
    ) -> list[Item]:
        """Give an id to each of `siblings` that has none yet, and return those items."""
        new = [item for item in dict.fromkeys(siblings) if item not in self.ids]
        scope = f"{self.ids[parent]} {relation}" if parent else self._url
        keys = {item: self._key(item, scope, relation) for item in new}
        names: defaultdict[str, set[str]] = defaultdict(set)
        for item in new:
            if keys[item] is None:
                names[item.type].add(item.text(*_NAMES))
        has_siblings_elsewhere = parent in self._shared and relation not in _SINGLE_RELATIONS
        by_key: defaultdict[_Key, list[Item]] = defaultdict(list)
        for item in new:
            alone = len(names[item.type]) == 1 and not has_siblings_elsewhere
            key = keys[item] or _Key((scope, "" if alone else item.text(*_NAMES)))
            by_key[key._replace(parts=(item.type, *key.parts))].append(item)
            if key.site_wide or parent in self._shared:
                self._shared.add(item)
        assigned: dict[Item, str] = {}
        for key, group in by_key.items():
            assigned |= _ids_of(group, key)
        self.ids |= {item: assigned[item] for item in new}
        return new

    def _key(self, item: Item, scope: str, relation: str) -> _Key | None:
        """Return what identifies the item, or None if it has no @id, product code or URL."""
        if item.address and not item.address.startswith("_:"):  # Blank nodes are numbered anew.
            return _Key(("@id", item.address), site_wide=True, certain=True)
        dependent = item.type in _DEPENDENT_TYPES
        for name in _CODES:
            if not _NO_CODE.fullmatch(code := item.text(name)):
                if dependent:
                    return _Key((scope, name, code))
                return _Key((self._page.site, name, code), site_wide=True, certain=True)
        if not (url := item.text("url")):
            return None
        address = None if dependent else _address(url)
        return (address and self._site_wide(item, address, relation)) or _Key((scope, "url", url))

    def _site_wide(self, item: Item, address: _Address, relation: str) -> _Key | None:
        is_home = not address.path and not address.rest
        # A home page's address is also that of the site, its owner and each of its branches.
        if not is_home or item.type.endswith(("Product", "Page")):
            if address == self._page:
                is_its_page = relation in ("", "mainEntity")
            else:
                is_entry = relation == "itemListElement" and not is_home
                is_its_page = is_entry and not item.text("startDate")  # Dates share a page.
            if is_its_page:
                return _Key(("page", *address), site_wide=True)
            if address[:2] == self._page[:2] and not address.rest.startswith("?"):
                return None  # The URL is this page's, so renaming the item must not change its id.
        if not (name := item.text("name", "headline").casefold()):
            return None
        if item.type in SITE_TYPES:
            return _Key(("url", *address, name), site_wide=True, certain=True)
        return _Key(("url", *address, name, *map(item.text, _DISTINGUISHING)), site_wide=True)


def _address(url: str) -> _Address | None:
    found = _WEB_ADDRESS.fullmatch(url)
    return _Address(found[1].lower(), found[2], found[3] or "") if found else None


def _ids_of(group: list[Item], key: _Key) -> dict[Item, str]:
    if key.certain or _are_same_thing(group):
        return dict.fromkeys(group, entity_id(*key.parts))
    ids = {}
    positions: defaultdict[tuple[str, ...], int] = defaultdict(int)
    for item in group:
        marks = tuple(item.text(name) for name in ("name", *_DISTINGUISHING))
        position = positions[marks]
        positions[marks] += 1
        # The first of several that have no key keeps the id that it had alone.
        extra = (*marks, str(position)) if position or any(marks) else ()
        ids[item] = entity_id(*key.parts, *extra)
    return ids


def _are_same_thing(group: list[Item]) -> bool:
    """Return whether the items agree, as when JSON-LD and microdata describe the same thing."""
    stated: dict[str, str] = {}
    for item in group:
        for name in item.properties.keys() - {"description", "image"}:
            if (text := item.text(name)) and stated.setdefault(name, text) != text:
                return False
    return bool(stated) or len(group) == 1
