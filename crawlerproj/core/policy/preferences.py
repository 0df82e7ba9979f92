"""Recognises the links and cookies by which a visitor picks a language, a currency or a view."""

import re
from urllib.parse import parse_qsl, unquote

from crawlerproj.core.policy.urls import target_of

_PREFERENCE_NAME = re.compile(
    r"lang|locale|lng|i18n|culture|sprache|idioma|lingua|googtrans|currency|\bhl\b", re.IGNORECASE
)
_SWITCH_NAME = re.compile(
    r"(?:set|switch|change|select|choose)?[_.-]*"
    r"(?:lang(?:uage|ue)?s?|locales?|lng|hl|culture|sprache|idioma|lingua|currency)"
    r"(?:[_.-]?(?:set|switch|switcher|change|select|code|id))?(?:\.\w+)?",
    re.IGNORECASE,
)
_CODE = re.compile(r"[a-z]{2,3}(?:[_-][a-z0-9]{2,4}){0,2}", re.IGNORECASE)
# A choice is a word. A value with digits may be a session id, and a yes or no may be a consent.
_CHOICE = re.compile(r"(?!(?:yes|no|true|false|ok|on|all|accept\w*|agree\w*)$)[a-z][a-z_-]{1,15}")


def switches_a_preference(url: str) -> bool:
    """Tell whether the URL names a language or a currency to switch to, as /lang/de does."""
    if not _PREFERENCE_NAME.search(target := target_of(url)):
        return False
    segments, parameters = _parts_of(target)
    if any(_SWITCH_NAME.fullmatch(name) and value for name, value in parameters):
        return True
    values = [*segments[-1:], *(value for _, value in parameters)]
    return any(map(_SWITCH_NAME.fullmatch, segments[-2:])) and any(map(_CODE.fullmatch, values))


def is_a_preference(set_cookie: str, url: str) -> bool:
    """Tell whether a cookie is named for a language or a currency, or holds what its URL chose."""
    name, _, value = set_cookie.partition(";")[0].partition("=")
    if _PREFERENCE_NAME.search(name):
        return True
    value = unquote(value).strip(' "').lower()
    if not _CHOICE.fullmatch(value):
        return False
    segments, parameters = _parts_of(target_of(url).lower())
    chosen = {*segments, *(given for _, given in parameters)}
    return value in chosen or bool(_CODE.fullmatch(value) and re.split("[_-]", value)[0] in chosen)


def _parts_of(target: str) -> tuple[list[str], list[tuple[str, str]]]:
    path, _, query = target.partition("?")
    return path.strip("/").split("/"), parse_qsl(query)
