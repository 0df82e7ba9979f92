"""Reads Scrapy's own settings into crawler options."""

from scrapy.settings import BaseSettings


def is_given(settings: BaseSettings, name: str) -> bool:
    """Tell whether the user has set this, in a project, a spider or on the command line."""
    return (settings.getpriority(name) or 0) >= 20


def options_from_settings(settings: BaseSettings, *, own_spider: bool) -> dict[str, object]:
    options: dict[str, object] = {}
    if is_given(settings, "DOWNLOAD_DELAY") and own_spider:
        delay_s = settings.getfloat("DOWNLOAD_DELAY")
        options["rate"] = 1 / delay_s if delay_s else 0
    if is_given(settings, "CONCURRENT_REQUESTS_PER_DOMAIN"):
        options["connections"] = min(settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN"), 100)
    if is_given(settings, "DOWNLOAD_TIMEOUT"):
        options["timeout"] = settings.getfloat("DOWNLOAD_TIMEOUT")
    if is_given(settings, "RETRY_TIMES"):
        options["retries"] = settings.getint("RETRY_TIMES")
    if settings.getint("DEPTH_LIMIT") and not own_spider:
        options["max_depth"] = settings.getint("DEPTH_LIMIT")
    return options
