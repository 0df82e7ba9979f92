"""Imported once, for every command that is forked."""

import gc
import importlib
import os
import pkgutil

import crawlerproj

_LAZY = ("crawlerproj.settings", "crawlerproj.__main__", "crawlerproj.processing.documents.")

# The add-on sets this before Scrapy's cookies middleware is imported, which here comes first.
os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""

for module in pkgutil.walk_packages(crawlerproj.__path__, "crawlerproj."):
    if not module.name.startswith(_LAZY):
        importlib.import_module(module.name)
for name in (
    "scrapy.cmdline",
    "scrapy.core.engine",
    "scrapy.extensions.telnet",
    "scrapy.extensions.feedexport",
    "twisted.internet.asyncioreactor",
    "uvloop",
):
    importlib.import_module(name)
gc.freeze()
