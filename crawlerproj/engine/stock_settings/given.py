"""Tells which of Scrapy's settings the user has given, and reads them with clear errors."""

import math
from collections.abc import Mapping

from scrapy import Spider
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.python import global_object_name

from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.policy.robots_rules import product_tokens

_SPIDER_ATTRIBUTES = {
    "download_delay": "DOWNLOAD_DELAY",
    "download_maxsize": "DOWNLOAD_MAXSIZE",
    "download_timeout": "DOWNLOAD_TIMEOUT",
    "download_warnsize": "DOWNLOAD_WARNSIZE",
    "max_concurrent_requests": "CONCURRENT_REQUESTS_PER_DOMAIN",
    "user_agent": "USER_AGENT",
}


def is_given(settings: BaseSettings, name: str) -> bool:
    """Tell whether an add-on, the project, the spider or the command line has set this."""
    priority = settings.getpriority(name) or 0
    if isinstance(table := settings[name], BaseSettings):
        priority = max(priority, table.maxpriority())
    return priority >= SETTINGS_PRIORITIES["addon"]


def switch(settings: BaseSettings, name: str) -> bool:
    try:
        return settings.getbool(name)
    except (TypeError, ValueError):
        raise BadInput(f"{name} must be True or False") from None


def number(settings: BaseSettings, name: str) -> float:
    try:
        value = float(settings[name] or 0)
    except (TypeError, ValueError):
        value = math.nan
    if math.isnan(value):
        raise BadInput(f"{name} must be a number")
    return value


def override(settings: BaseSettings, name: str, value: object) -> None:
    settings.set(name, value, priority=settings.getpriority(name) or 0)


def path_of(component: object) -> str:
    """Return the dotted path of a component that a setting names by its path or by its class."""
    return global_object_name(component) if isinstance(component, type) else str(component)


def has_value(settings: BaseSettings, name: str, other: object) -> bool:
    """Compare with `other`, and read text from the command line as a value of that type."""
    value = settings[name]
    if isinstance(other, bool):
        return switch(settings, name) == other
    if isinstance(other, int | float):
        return str(value) == str(other) or (value is not True and number(settings, name) == other)
    if isinstance(other, list):
        return set(map(path_of, settings.getlist(name))) == set(map(path_of, other))
    if isinstance(other, Mapping):
        return dict(value or {}) == dict(other)
    return path_of(value or "") == path_of(other or "")


def take_spider_attributes(settings: BaseSettings, spider: Spider | type[Spider]) -> None:
    """Turn the attributes that Scrapy still reads from older spiders into their settings."""
    for attribute, name in _SPIDER_ATTRIBUTES.items():
        if isinstance(value := getattr(spider, attribute, None), str | int | float):
            # At the spider's own priority, Scrapy would report the attribute as ignored.
            settings.set(name, value, priority=SETTINGS_PRIORITIES["spider"] - 1)


def sent_user_agent(settings: BaseSettings) -> str:
    headers = {str(k).lower(): v for k, v in settings["DEFAULT_REQUEST_HEADERS"].items()}
    agent = headers.get("user-agent") or settings["USER_AGENT"] or ""
    return agent.decode("latin-1") if isinstance(agent, bytes) else str(agent)


def robots_agents(settings: BaseSettings) -> frozenset[str]:
    return product_tokens(str(settings["ROBOTSTXT_USER_AGENT"] or sent_user_agent(settings)))
