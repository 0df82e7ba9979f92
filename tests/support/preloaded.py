"""Imported once, for every command that is forked. None of these reads the environment."""

import gc
import importlib
import pkgutil

import crawlerproj

_LAZY = ("crawlerproj.settings", "crawlerproj.__main__", "crawlerproj.processing.documents.")

for module in pkgutil.walk_packages(crawlerproj.__path__, "crawlerproj."):
    if not module.name.startswith(_LAZY):
        importlib.import_module(module.name)
for name in (
    "scrapy.core.engine",
    "scrapy.extensions.feedexport",
    "twisted.internet.asyncioreactor",
    "uvloop",
):
    importlib.import_module(name)
gc.freeze()
