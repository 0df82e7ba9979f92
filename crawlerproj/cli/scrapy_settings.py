"""Reads Scrapy's settings from `-s` for the work that a command does before or without Scrapy."""

from collections.abc import Mapping

from scrapy.settings import Settings as ScrapySettings

from crawlerproj import settings as project
from crawlerproj.core.model.options import Options
from crawlerproj.engine.stock_settings import options_from_settings
from crawlerproj.engine.stock_settings.report import warn_of_unobeyed
from crawlerproj.engine.stock_settings.situation import Mode, Situation


def implied_options(overrides: Mapping[str, str]) -> dict[str, object]:
    return options_from_settings(_settings_with(overrides), own_spider=False)


def warn_for_a_detached_crawl(overrides: Mapping[str, str], options: Options) -> None:
    settings = _settings_with(overrides)
    warn_of_unobeyed(Situation(Mode.DETACHED, settings, settings, vars(project), options))


def _settings_with(overrides: Mapping[str, str]) -> ScrapySettings:
    settings = ScrapySettings()
    settings.setmodule(project, priority="project")
    for name, value in overrides.items():
        try:
            settings.set(name, value, priority="cmdline")
        except (TypeError, ValueError):
            # It is no JSON object, which Scrapy reports if it is started.
            del settings[name]
            settings.set(name, value, priority="cmdline")
    return settings
