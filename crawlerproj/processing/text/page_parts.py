"""Classifies an element as a header, a menu or the like, by its tag, role, class and id."""

import re
from enum import Enum, auto
from functools import lru_cache

from crawlerproj.processing.text.rewrites.nodes import spelled


class Part(Enum):
    NAVIGATION = auto()
    HEADER = auto()
    FOOTER = auto()
    SIDEBAR = auto()
    NAVIGATION_AID = auto()  # This covers breadcrumbs, skip links and the like.
    COOKIE_BANNER = auto()
    MAYBE_COOKIE_BANNER = auto()
    MAYBE_MENU = auto()  # It must consist of links, since restaurants have menus too.
    MAYBE_SIDEBAR = auto()
    NO_SCRIPT = auto()


_BY_TAG = {
    "nav": Part.NAVIGATION,
    "search": Part.NAVIGATION,
    "header": Part.HEADER,
    "footer": Part.FOOTER,
    "aside": Part.SIDEBAR,
    "dialog": Part.MAYBE_COOKIE_BANNER,
    "noscript": Part.NO_SCRIPT,
}
_BY_ROLE = {
    **dict.fromkeys(("navigation", "menu", "menubar", "search"), Part.NAVIGATION),
    **dict.fromkeys(("dialog", "alertdialog"), Part.MAYBE_COOKIE_BANNER),
    "banner": Part.HEADER,
    "contentinfo": Part.FOOTER,
    "complementary": Part.SIDEBAR,
}
_CONTENT_ROLES = ("main", "article", "note", "doc-footnote", "tablist", "tabpanel")
_CONTENT_CLASSES = re.compile(r"footnote|admonition|callout|accordion|faq", re.IGNORECASE)

_WHERE = r"(?:(?:site|page|global|main|top|bottom|left|right|primary|secondary|mobile)-?)?"
_BOX = r"(?:-?(?:wrap|wrapper|container|area|inner|bar|top|bottom|left|right|links|\d))?"
_NOTICE = r"(?:banner|bar|notice|consent|popup|modal|dialog|law|notification|warning|message)"
# Each pattern is matched against a whole name, in lower case and with hyphens between its words.
_BY_NAME = {
    Part.COOKIE_BANNER: rf"(?:.*-)?(?:cookies?|consent|gdpr)-?{_NOTICE}(?:-.*)?"
    r"|onetrust-.*-sdk|cybot-cookiebot-dialog|cc-(?:window|banner)|didomi-host",
    Part.NAVIGATION_AID: r"(?:.*-)?bread-?crumbs?(?:-.*)?|headerlink"
    r"|skip(?:-?(?:links?|nav|navigation|content|to(?:-.*)?))?",
    Part.NAVIGATION: rf"{_WHERE}nav-?(?:bar|header|footer)|(?:site|main|top|global)-?nav",
    Part.HEADER: rf"{_WHERE}(?:header|masthead){_BOX}|top-?bar",
    Part.FOOTER: rf"{_WHERE}footer{_BOX}|colophon",
    Part.SIDEBAR: rf"(?:{_WHERE}|sphinx)side-?bar{_BOX}|widget-area",
    Part.MAYBE_SIDEBAR: r"(?:.*-)?sidebar",
    Part.MAYBE_COOKIE_BANNER: r".*(?:cookie|consent|gdpr).*",
    Part.MAYBE_MENU: rf"(?:.*-)?(?:{_WHERE}|sub|side)"
    r"(?:nav|navbar|navigation|menu|sidebar|footer|pagination|pager|share|social)(?:-.*)?",
}
_NAME = re.compile("|".join(f"(?P<{part.name}>{names})" for part, names in _BY_NAME.items()))
# A name like has-sidebar tells what is in or beside the element, not what the element is.
_STATE = re.compile(r"(?:^|-)(?:has|with|without|no|is|and|show|hide|tag|category)-")
# Most names tell nothing, and have none of these. Such ids are kept out of the cache.
_HINT = re.compile(
    "nav|menu|side|head|foot|crumb|skip|cookie|consent|gdpr|onetrust|didomi|cc[-_]*[wb]|top|colophon"
    "|widget|pag|share|social"
)
_LONGEST_NAMES = 300


def part_of(tag: str, attributes: dict[str, str | None]) -> Part | None:
    identifier = (attributes.get("id") or "")[:_LONGEST_NAMES]
    return _part(
        tag,
        (attributes.get("role") or "")[:_LONGEST_NAMES],
        (attributes.get("class") or "")[:_LONGEST_NAMES],
        identifier if identifier and _HINT.search(identifier.lower()) else "",
    )


@lru_cache(maxsize=4096)
def _part(tag: str, role: str, classes: str, identifier: str) -> Part | None:
    role = role.strip().lower()
    if role in _CONTENT_ROLES:
        return None
    declared = _BY_ROLE.get(role) or _BY_TAG.get(tag)
    named = _named(f"{classes} {identifier}")
    if named in (Part.COOKIE_BANNER, Part.NAVIGATION_AID):
        return named
    if declared is not Part.NAVIGATION and _CONTENT_CLASSES.search(classes):
        return None
    return declared or named


def _named(names: str) -> Part | None:
    found = set(map(_part_named, names.split()))
    return next((part for part in _BY_NAME if part.name in found), None) if any(found) else None


@lru_cache(maxsize=20_000)
def _part_named(name: str) -> str | None:
    if not _HINT.search(name.lower()):
        return None
    match = None if _STATE.search(words := spelled(name)) else _NAME.fullmatch(words)
    return match.lastgroup if match else None
