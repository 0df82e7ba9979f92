"""A fair, polite web crawler that many customers share."""

import importlib
import sys
import warnings
from typing import TYPE_CHECKING

from crawlerproj.core import __version__
from crawlerproj.core.model.errors import BadInput, CrawlerprojError, NotFound, Unavailable
from crawlerproj.old_paths import OldPathImporter

if TYPE_CHECKING:
    from crawlerproj.addon import Addon
    from crawlerproj.client import Client

__all__ = [
    "Addon",
    "BadInput",
    "Client",
    "CrawlerprojError",
    "NotFound",
    "Unavailable",
    "__version__",
]

# It comes first, or the bytecode folders that an upgrade leaves would pass for the old packages.
sys.meta_path.insert(0, OldPathImporter())

# PyMongo triggers this on import, and nobody who runs a crawl can act on it.
warnings.filterwarnings("ignore", message="DSA is deprecated", module=r"pymongo\.")


def __getattr__(name: str) -> object:
    if name in ("Addon", "Client"):  # Every command would pay for their imports.
        return getattr(importlib.import_module(f"crawlerproj.{name.lower()}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
