"""Writes the values that spiders put into requests as JSON, and reads them back as they were.

A value that JSON lacks becomes {"$": tag, "v": content}. Nothing is pickled: only the kinds of
value named here are ever built.
"""

import base64
import pkgutil
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import partial
from inspect import isclass, isfunction, ismethod
from pathlib import Path
from typing import Any
from uuid import UUID

from itemadapter import ItemAdapter, is_item
from scrapy import Item, Spider
from scrapy.link import Link

PLAIN = frozenset({str, int, float, bool, type(None)})
_TAG = "$"
_COLLECTIONS: dict[str, type] = {kind.__name__: kind for kind in (tuple, set, frozenset, deque)}
# Each kind has a function that writes it and one that reads it. A datetime is a date too.
_SCALARS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    bytes: (lambda data: base64.b64encode(data).decode(), base64.b64decode),
    datetime: (datetime.isoformat, datetime.fromisoformat),
    date: (date.isoformat, date.fromisoformat),
    time: (time.isoformat, time.fromisoformat),
    timedelta: (lambda d: [d.days, d.seconds, d.microseconds], lambda parts: timedelta(*parts)),
    range: (lambda r: [r.start, r.stop, r.step], lambda parts: range(*parts)),
    Decimal: (str, Decimal),
    UUID: (str, UUID),
    Path: (str, Path),
}
_READERS = {kind.__name__: read for kind, (_, read) in _SCALARS.items()}


class Unserialisable(Exception):
    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.path = ""  # The keys that lead to the value, as in ['item']['price'].


class TaggedJson:
    def __init__(self, spider: Spider) -> None:
        self._spider = spider

    def write(self, value: Any) -> Any:
        kind = type(value)
        if kind in PLAIN:
            return value
        if kind is list:
            return self._write_each(value)
        if kind is dict and _TAG not in value and all(type(key) is str for key in value):
            return self._write_fields(value)
        tag, content = self._tagged(value)
        return value if tag is None else {_TAG: tag, "v": content}

    def read(self, fields: dict[str, Any]) -> Any:
        """Serve as the `object_hook` of `json.loads`."""
        if _TAG not in fields:
            return fields
        tag, content = fields[_TAG], fields["v"]
        if reader := _READERS.get(tag) or _COLLECTIONS.get(tag):
            return reader(content)
        match tag:
            case "method":
                owner = getattr(self._spider, content[0]) if content[0] else self._spider
                return getattr(owner, content[1])
            case "name":
                return pkgutil.resolve_name(content)
            case "partial":
                return partial(content[0], *content[1], **content[2])
            case "defaultdict":
                return defaultdict(content[0], content[1])
            case "mapping":
                return content[0](dict(content[1]))
            case "call":
                return content[0](*content[1])
        return _instance(*content)

    def _tagged(self, value: Any) -> tuple[str | None, Any]:
        kind, write = type(value), self.write
        if isinstance(value, Enum):
            return "call", [write(kind), [write(value.value)]]
        if isinstance(value, str | int | float):  # Parsers return strings of their own classes.
            return None, None
        for scalar, (writer, _) in _SCALARS.items():
            if isinstance(value, scalar):
                return scalar.__name__, writer(value)
        if kind in _COLLECTIONS.values():
            return kind.__name__, self._write_each(value)
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return "call", [write(kind), self._write_each(value)]
        if isinstance(value, dict):
            pairs = [[write(key), self._write_at(key, each)] for key, each in value.items()]
            if isinstance(value, defaultdict):
                return "defaultdict", [write(value.default_factory), pairs]
            return "mapping", [write(kind), pairs]
        if isinstance(value, Link):
            return "call", [write(kind), [value.url, value.text, value.fragment, value.nofollow]]
        if not isclass(value) and is_item(value):
            return "item", [write(kind), self._write_fields(ItemAdapter(value))]
        if isinstance(value, partial):
            return "partial", [write(value.func), write(list(value.args)), write(value.keywords)]
        if ismethod(value) and not isclass(value.__self__):
            return "method", self._place_of(value)
        if isclass(value) or isfunction(value) or ismethod(value):
            return "name", _importable_name(value)
        raise Unserialisable(f"is of type {kind.__name__}, which cannot be saved")

    def _write_each(self, values: Iterable[Any]) -> list[Any]:
        return [self._write_at(index, value) for index, value in enumerate(values)]

    def _write_fields(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        return {k: v if type(v) in PLAIN else self._write_at(k, v) for k, v in fields.items()}

    def _write_at(self, key: object, value: Any) -> Any:
        try:
            return self.write(value)
        except Unserialisable as error:
            error.path = f"[{key!r:.60}]{error.path}"
            raise

    def _place_of(self, method: Any) -> list[str]:
        """Return the spider's attribute that has this method ("" for itself), and its name."""
        owner, holder = method.__self__, ""
        if owner is not self._spider:
            holder = next((name for name, held in vars(self._spider).items() if held is owner), "")
            if not holder:
                raise Unserialisable("is a method of an object that is no attribute of the spider")
        if getattr(owner, method.__name__, None) == method:
            return [holder, method.__name__]
        # A decorator or a leading "__" has given the method another name.
        for kind in type(owner).__mro__:
            for name, function in vars(kind).items():
                if function is method.__func__:
                    return [holder, name]
        raise Unserialisable("is a method that its class does not have")


def _importable_name(value: Any) -> str:
    name = f"{value.__module__}:{value.__qualname__}"
    with suppress(ImportError, AttributeError, ValueError):
        if pkgutil.resolve_name(name) == value:
            return name
    what = "a lambda" if value.__name__ == "<lambda>" else f"the local {value.__name__}"
    raise Unserialisable(f"needs {what}, which another process could not find")


def _instance(kind: Any, fields: dict[str, Any]) -> Any:
    if hasattr(kind, "model_construct"):
        return kind.model_construct(**fields)
    # The item was complete already, so its __init__ must not convert or check the fields again.
    item = kind.__new__(kind)
    if isinstance(item, Item):
        Item.__init__(item, fields)
    else:
        for name, value in fields.items():
            object.__setattr__(item, name, value)
    return item
