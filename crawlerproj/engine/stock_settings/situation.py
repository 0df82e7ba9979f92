"""What a process runs, and with which settings: all that decides whether a setting is obeyed."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Flag, auto

from scrapy.settings import BaseSettings, default_settings

from crawlerproj.core.model.options import Options
from crawlerproj.engine.stock_settings.given import has_value


class Mode(Flag):
    STRATEGY = auto()  # A built-in spider that is attached to its execution.
    WORKER = auto()
    EXTENDED = auto()  # A strategy spider with `parse_page`.
    OWN = auto()
    TOOL = auto()  # `scrapy shell` and its like.
    DETACHED = auto()  # The execution is left to standing workers.

    BUILT_IN = STRATEGY | WORKER
    STRATEGIES = BUILT_IN | EXTENDED
    CRAWLS = STRATEGIES | OWN
    ALL = CRAWLS | TOOL


@dataclass(frozen=True, slots=True)
class Situation:
    mode: Mode
    given: BaseSettings  # The settings as they were before the add-on changed any.
    used: BaseSettings
    project: Mapping[str, object]  # The values in crawlerproj's own settings.py.
    options: Options | None  # A standing worker has those of many crawlers.

    def is_changed(self, name: str) -> bool:
        """Tell whether the value is neither Scrapy's default nor that of our own project."""
        if name in self.project and has_value(self.given, name, self.project[name]):
            return False
        default = vars(default_settings).get(name)
        if default is None:
            return str(self.given[name]) not in ("None", "", "0", "False")
        return not has_value(self.given, name, default)
