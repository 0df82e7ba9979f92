"""A fair, polite web crawler that many customers share."""

import importlib
import warnings
from typing import TYPE_CHECKING

from crawlerproj.core.model.errors import BadInput, CrawlerprojError, NotFound, Unavailable

if TYPE_CHECKING:
    from crawlerproj.client import Client

__all__ = ["BadInput", "Client", "CrawlerprojError", "NotFound", "Unavailable", "__version__"]
__version__ = "0.1.0"

# PyMongo triggers this on import, and nobody who runs a crawl can act on it.
warnings.filterwarnings("ignore", message="DSA is deprecated", module=r"pymongo\.")


def __getattr__(name: str) -> object:
    if name == "Client":  # Every command would pay for its imports.
        return importlib.import_module("crawlerproj.client").Client
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
