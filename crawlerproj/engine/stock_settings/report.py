"""Writes the one warning that names every setting which is not obeyed."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator

from scrapy import Spider

from crawlerproj.core.model.errors import BadInput
from crawlerproj.engine.stock_settings.given import is_given
from crawlerproj.engine.stock_settings.option_settings import HIGHEST, OPTION_OF, wanted_options
from crawlerproj.engine.stock_settings.situation import Mode, Situation
from crawlerproj.engine.stock_settings.table import TABLE, Row

logger = logging.getLogger(__name__)
_LIBRARIES = ("scrapy", "scrapy_redis")


def warn_of_unobeyed(now: Situation, spider: type[Spider] | None = None) -> None:
    """Log names and never values, since a setting may hold a password."""
    lines = [f"{', '.join(names)}: {instead}." for instead, names in unobeyed(now).items()]
    if spider and has_only_start_requests(spider):
        lines.append("start_requests: Scrapy no longer calls it; define `async def start`.")
    if lines:
        logger.warning("These do not apply as given:%s", "".join(f"\n  {x}" for x in lines))


def unobeyed(now: Situation) -> dict[str, list[str]]:
    """Return the names of the settings that are not obeyed, by what applies in their place."""
    names = defaultdict(list)
    for name, instead in _overruled_by_options(now):
        names[instead].append(name)
    for row in TABLE:
        for name in row.names:
            # An add-on that is loaded after ours may bring a handler.
            if is_given(now.used if name == "DOWNLOAD_HANDLERS" else now.given, name):
                for instead in _in_place_of(name, row, now):
                    names[instead].append(name)
    return names


def has_only_start_requests(spider: type[Spider]) -> bool:
    def is_users(method: str) -> bool:
        module = getattr(getattr(spider, method, None), "__module__", None) or _LIBRARIES[0]
        return module.partition(".")[0] not in _LIBRARIES and module != "crawlerproj.spiders.base"

    return is_users("start_requests") and not is_users("start")


def _in_place_of(name: str, row: Row, now: Situation) -> Iterator[str]:
    detached = now.mode is Mode.DETACHED
    mode = Mode.WORKER if detached else now.mode
    found = [
        case for case in row.unobeyed if mode in case.modes and _holds(case.condition, now, name)
    ]
    if detached and not (row.local or name in OPTION_OF) and _holds(_would_matter, now, name):
        yield "the crawl is detached, so each worker's own settings apply"
        return
    for case in found:
        spares_users = Mode.OWN not in case.modes and not case.also_for_parse_page
        only_for_pages = now.mode is Mode.EXTENDED and spares_users
        yield ("for the strategy's own requests, " if only_for_pages else "") + case.instead


def _holds(condition: Callable[[Situation, str], bool], now: Situation, name: str) -> bool:
    try:
        return condition(now, name)
    except (BadInput, AttributeError, TypeError, ValueError):
        return True  # A value that cannot be read is not obeyed either.


def _would_matter(now: Situation, name: str) -> bool:
    return name != "ROBOTSTXT_OBEY" and now.is_changed(name)  # Every worker obeys robots.txt.


def _overruled_by_options(now: Situation) -> Iterator[tuple[str, str]]:
    for name, wanted in wanted_options(now.given).items():
        key = OPTION_OF[name]
        if key == "max_depth" and now.mode in Mode.OWN | Mode.TOOL:
            continue
        if now.options is None:
            yield name, f"each crawler's option `{key}` applies"
            continue
        value = getattr(now.options, key)
        if value == wanted or (key == "max_depth" and value is None and wanted > HIGHEST[key]):
            continue
        shown = "unset" if value is None else str(value).removesuffix(".0")
        at_most = ", the most that it allows" if value == HIGHEST.get(key) else ""
        yield name, f"the crawler's option `{key}` is {shown}{at_most}"
