"""The tests for whether a given setting makes a difference where it is not obeyed."""

from crawlerproj.core.policy.urls import LONGEST_URL
from crawlerproj.engine.stock_settings import stock_components as stock
from crawlerproj.engine.stock_settings.given import has_value, number, path_of, switch
from crawlerproj.engine.stock_settings.handler_settings import (
    WEB_SCHEMES,
    schemes_of_other_handlers,
)
from crawlerproj.engine.stock_settings.option_settings import MOST_CONCURRENT_REQUESTS
from crawlerproj.engine.stock_settings.situation import Situation

_USUAL_FILTERS = ("scrapy.dupefilters.BaseDupeFilter", "scrapy_redis.dupefilter.RFPDupeFilter")


def is_changed(now: Situation, name: str) -> bool:
    return now.is_changed(name)


def is_off(now: Situation, name: str) -> bool:
    return not switch(now.given, name)


def is_on(now: Situation, name: str) -> bool:
    return switch(now.given, name)


def is_empty(now: Situation, name: str) -> bool:
    return not now.given[name]


def is_replaced(now: Situation, name: str) -> bool:
    return now.is_changed(name) and not has_value(now.given, name, now.used[name])


def favours_depth(now: Situation, name: str) -> bool:
    return number(now.given, name) < 0


def wants_a_referer(now: Situation, name: str) -> bool:
    wanted = switch(now.given, "REFERER_ENABLED") and now.given["REFERRER_POLICY"] != "no-referrer"
    return wanted and (name == "REFERER_ENABLED" or now.is_changed(name))


def is_a_custom_filter(now: Situation, name: str) -> bool:
    return now.is_changed(name) and path_of(now.given[name]) not in _USUAL_FILTERS


def allows_longer_urls(now: Situation, name: str) -> bool:
    return now.is_changed(name) and not 0 < number(now.given, name) <= LONGEST_URL


def is_beyond_the_slots(now: Situation, name: str) -> bool:
    return not 1 <= number(now.given, name) <= MOST_CONCURRENT_REQUESTS


def is_faster_than_the_rate(now: Situation, name: str) -> bool:
    rate = now.options.rate if now.options else 0
    return bool(rate) and number(now.given, name) * rate < 0.999


def wants_more_connections(now: Situation, name: str) -> bool:
    if name == "DOWNLOAD_SLOTS":
        slots = now.given.getdict(name).values()
        wanted = max((slot.get("concurrency", 0) for slot in slots), default=0)
    else:
        wanted = number(now.given, name) * switch(now.given, "AUTOTHROTTLE_ENABLED")
    return bool(wanted > (now.options.connections if now.options else 1))


def is_for_another_handler(now: Situation, name: str) -> bool:
    return now.is_changed(name) and len(_schemes_of_other_handlers(now)) < len(WEB_SCHEMES)


def has_another_handler(now: Situation, _: str) -> bool:
    return bool(_schemes_of_other_handlers(now))


def _schemes_of_other_handlers(now: Situation) -> list[str]:
    return schemes_of_other_handlers(now.used.getwithbase("DOWNLOAD_HANDLERS"))


def keeps_pages_from_the_cache(now: Situation, name: str) -> bool:
    return switch(now.given, name) and (now.options is None or now.options.auth is not None)


def is_for_a_closed_console(now: Situation, name: str) -> bool:
    group = "TELNETCONSOLE" if name.startswith("TELNET") else "REMOTE_CONTROL"
    is_asked_for = now.given.getpriority(f"{group}_ENABLED") and is_on(now, f"{group}_ENABLED")
    return now.is_changed(name) and not is_asked_for


def wants_no_robots(now: Situation, name: str) -> bool:
    if stock.is_switched_off(now.given, stock.OURS + "robots.RobotsMiddleware"):
        return False
    if name == stock.MIDDLEWARES:
        return stock.is_switched_off(now.given, stock.STOCK_ROBOTS)
    return is_off(now, name)


def has_a_middleware_that_passes_pages_by(now: Situation, _: str) -> bool:
    refresh = stock.STOCK + "redirect.MetaRefreshMiddleware"
    return stock.is_switched_off(now.given, refresh) or any(
        stock.is_added(now.given, path) for path in (*stock.COUNTERPARTS, refresh)
    )
