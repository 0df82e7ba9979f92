"""Turns Scrapy's settings into crawler options, and options back into settings."""

import math

from scrapy.settings import BaseSettings

from crawlerproj.core.model.options import MOST_PAGES, Options
from crawlerproj.engine.stock_settings.given import is_given, number, override, switch

OPTION_OF = {
    "CONCURRENT_REQUESTS_PER_DOMAIN": "connections",
    "DEPTH_LIMIT": "max_depth",
    "DOWNLOAD_MAXSIZE": "max_bytes",
    "DOWNLOAD_TIMEOUT": "timeout",
    "DOWNLOAD_VERIFY_CERTIFICATES": "verify_tls",
    "RETRY_TIMES": "retries",
    "RETRY_ENABLED": "retries",
}
HIGHEST = {
    "connections": 100,
    "max_depth": MOST_PAGES,
    "max_bytes": 1_000_000_000,
    "timeout": 3600,
    "retries": 100,
}
MOST_CONCURRENT_REQUESTS = 10_000
_LOWEST_RATE = 0.001


def wanted_options(settings: BaseSettings) -> dict[str, float]:
    """Return, by the setting's name, the value that it asks of its option. No limit is infinity."""
    wanted: dict[str, float] = {}
    for name in OPTION_OF:
        if not is_given(settings, name) or name == "RETRY_ENABLED":
            continue
        if name == "DOWNLOAD_VERIFY_CERTIFICATES":
            wanted[name] = switch(settings, name)
        elif (value := number(settings, name)) > 0:
            wanted[name] = value if name == "DOWNLOAD_TIMEOUT" else _whole(value)
        else:
            wanted[name] = 0 if name == "RETRY_TIMES" else math.inf
    if not switch(settings, "RETRY_ENABLED"):
        wanted.pop("RETRY_TIMES", None)
        wanted["RETRY_ENABLED"] = 0
    return wanted


def _whole(value: float) -> float:
    return value if value == math.inf else math.ceil(value)


def options_from_settings(settings: BaseSettings, *, own_spider: bool) -> dict[str, object]:
    """Return the options that the user's settings imply, each within its bounds."""
    options: dict[str, object] = {}
    for name, value in wanted_options(settings).items():
        key = OPTION_OF[name]
        # Scrapy's own middleware limits the depth of a user's spider.
        if key != "max_depth" or not (own_spider or value == math.inf):
            options[key] = min(value, HIGHEST.get(key, value))
    delay_s = number(settings, "DOWNLOAD_DELAY")
    if own_spider and is_given(settings, "DOWNLOAD_DELAY"):
        options["rate"] = max(1 / delay_s, _LOWEST_RATE) if delay_s > 0 else 0
    return options


def concurrent_requests(settings: BaseSettings) -> int:
    wanted = number(settings, "CONCURRENT_REQUESTS")
    return int(wanted) if 1 <= wanted < MOST_CONCURRENT_REQUESTS else MOST_CONCURRENT_REQUESTS


def leave_connections_to_the_options(settings: BaseSettings) -> None:
    """Keep the queues that Scrapy uses under a delay from applying a limit of their own."""
    override(settings, "CONCURRENT_REQUESTS_PER_DOMAIN", HIGHEST["connections"])
    if "CONCURRENT_REQUESTS_PER_IP" in settings:
        del settings["CONCURRENT_REQUESTS_PER_IP"]


def pass_options_to_scrapy(options: Options, settings: BaseSettings) -> None:
    """Have Scrapy's own middlewares and queues apply these options."""
    override(settings, "CONCURRENT_REQUESTS_PER_DOMAIN", options.connections)
    override(settings, "DOWNLOAD_TIMEOUT", options.timeout)
    # A user's own retry middleware may read RETRY_TIMES while Scrapy's is switched off.
    if options.retries or (options.retries == 0 and switch(settings, "RETRY_ENABLED")):
        override(settings, "RETRY_ENABLED", True)
        override(settings, "RETRY_TIMES", options.retries)
