"""Recognises a lost entity that lives on under another id, as after a move."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from crawlerproj.core.model.entity import Entity
from crawlerproj.core.policy.field_paths import leaves

_Values = frozenset[int]


class _Lost(NamedTuple):
    id: str
    type: str
    values: _Values


class Successors:
    def __init__(self) -> None:
        self._by_values: defaultdict[tuple[str, _Values], list[_Lost]] = defaultdict(list)
        self._copies: defaultdict[tuple[str, _Values], list[_Lost]] = defaultdict(list)
        self._by_page: defaultdict[str, list[_Lost]] = defaultdict(list)
        self._matched: set[str] = set()

    def add_lost(self, entity: Entity, *, is_on_a_copy: bool) -> None:
        lost = _Lost(entity.id, entity.type, _values_of(entity))
        (self._copies if is_on_a_copy else self._by_values)[lost.type, lost.values].append(lost)
        self._by_page[entity.url].append(lost)

    def replaced_by(self, entity: Entity, *, is_new: bool, has_changed: bool) -> Iterator[str]:
        """Yield the ids of the lost entities whose values this one has.

        It stands for any number of copies. Otherwise it must have come or changed just now, and
        stands for one: an equal one from any page, or one of its own page that had no more values.
        """
        key = (entity.type, values := _values_of(entity))
        yield from (lost.id for lost in self._copies.pop(key, ()))
        if not has_changed:
            return
        equal = self._by_values.get(key, [])
        while equal and equal[-1].id in self._matched:
            equal.pop()
        # A type that is replaced by a new one is a loss, and one that comes back undoes that.
        on_its_page = (
            lost
            for lost in self._by_page.get(entity.url, ())
            if lost.id not in self._matched
            and (lost.type == entity.type or not is_new)
            and lost.values <= values
        )
        if lost := equal[-1] if equal else next(on_its_page, None):
            self._matched.add(lost.id)
            yield lost.id


def _values_of(entity: Entity) -> _Values:
    """Return hashes that a page's move does not change."""
    return frozenset(hash((path, v.replace(entity.url, ""))) for path, v in leaves(entity.fields))
