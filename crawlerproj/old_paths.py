"""Keeps the dotted paths of moved components importable, since users name them in settings."""

import pkgutil
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "crawlerproj.commands": "crawlerproj.cli.scrapy_commands",
    "crawlerproj.downloader.direct.DirectDownloader": (
        "crawlerproj.engine.downloader.DirectDownloader"
    ),
    "crawlerproj.downloader.handler.HttpHandler": "crawlerproj.engine.http_handler.HttpHandler",
    "crawlerproj.extensions.metrics.Metrics": "crawlerproj.engine.metrics.Metrics",
    "crawlerproj.extensions.shortcuts.Shortcuts": "crawlerproj.old_paths.RemovedExtension",
    "crawlerproj.extensions.stats.CoreStats": "crawlerproj.engine.core_stats.CoreStats",
    "crawlerproj.extensions.stats.StatsCollector": "scrapy.statscollectors.MemoryStatsCollector",
    "crawlerproj.logformatter.QuietLogFormatter": (
        "crawlerproj.engine.log_formatter.QuietLogFormatter"
    ),
}
_WHOLE_MODULES = {old for old in MOVED if old.islower()}
_PARENTS = {old.rsplit(".", up)[0] for old in MOVED for up in (1, 2)} - {"crawlerproj"}


class RemovedExtension:
    """Stands in for an extension that only changed the crawl's speed. It does nothing."""


class OldPathImporter:
    """An import hook that makes up the old modules from the table, on first use."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name in _PARENTS or name in _WHOLE_MODULES:
            return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in _WHOLE_MODULES:
            sys.modules[module.__name__] = pkgutil.resolve_name(MOVED[module.__name__])
        for old, new in MOVED.items():
            parent, _, name = old.rpartition(".")
            if parent == module.__name__:
                setattr(module, name, pkgutil.resolve_name(new))
