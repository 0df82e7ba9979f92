"""Reads and edits fields by path, such as `offers.price`. A path passes through lists.

No field's name has a dot.
"""

from collections.abc import Iterator, Mapping

from crawlerproj.core.model.entity import JSON

_EMPTY: tuple[object, ...] = (None, "", [], {})


def filled(fields: Mapping[str, JSON]) -> dict[str, JSON]:
    return {name: value for name, value in fields.items() if value not in _EMPTY}


def _members(value: JSON) -> dict[str, JSON] | None:
    """Return an object's filled members, or those of a list's objects, each as a list."""
    if isinstance(value, dict):
        return filled(value)
    objects = [m for each in value if (m := _members(each))] if isinstance(value, list) else []
    names = dict.fromkeys(name for each in objects for name in each)
    return {name: [each[name] for each in objects if name in each] for name in names} or None


def missing_paths(old: JSON, new: JSON) -> Iterator[str]:
    """Yield the outermost paths that have a value in `old` alone."""
    if (had := _members(old)) and (has := _members(new)) is not None:
        for name, value in had.items():
            if name in has:
                yield from (f"{name}.{path}" for path in missing_paths(value, has[name]))
            elif not name.startswith("@"):
                yield name


def value_at(value: JSON, path: str) -> JSON:
    """Return the value at the path, or None if it is empty."""
    for name in path.split(".") if path else ():
        value = (_members(value) or {}).get(name)
    return value


def restored(new: Mapping[str, JSON], old: Mapping[str, JSON], path: str) -> dict[str, JSON]:
    """Return `new` with the old value of the path. A list on the way is put back whole."""
    name, _, rest = path.partition(".")
    now, before = new.get(name), old[name]
    if rest and isinstance(now, dict) and isinstance(before, dict):
        return {**new, name: restored(now, before, rest)}
    return {**new, name: before}


def dropped(fields: Mapping[str, JSON], path: str) -> dict[str, JSON]:
    name, _, rest = path.partition(".")

    def inside(value: JSON) -> JSON:
        if isinstance(value, list):
            return list(map(inside, value))
        return dropped(value, rest) if isinstance(value, dict) else value

    return {k: inside(v) if k == name else v for k, v in fields.items() if rest or k != name}


def leaves(value: JSON, path: str = "") -> Iterator[tuple[str, str]]:
    """Yield each plain value with its path, but for JSON-LD's own keys."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from () if name.startswith("@") else leaves(each, f"{path}.{name}")
    elif isinstance(value, list):
        for each in value:
            yield from leaves(each, path)
    elif value not in _EMPTY:
        yield path, str(value)
