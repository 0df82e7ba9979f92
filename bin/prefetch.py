"""Does a part of a first crawl's set-up ahead of time. bootstrap.py runs the parts side by side.

Usage: prefetch.py servers|model|bytecode. A part that fails says nothing, because the command
repeats what is missing and reports the cause.
"""

import importlib
import logging
import sys
import threading
from contextlib import suppress

from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.stores.local.local_servers import LocalMongo, LocalRedis
from crawlerproj.stores.local.programs import Program, find_or_install


def servers(settings: Settings) -> None:
    def download(program: Program) -> None:
        with suppress(CrawlerprojError):
            find_or_install(program)

    for server, users_own in ((LocalMongo, settings.mongo_uri), (LocalRedis, settings.redis)):
        if not users_own:
            threading.Thread(target=download, args=[server.program]).start()


def model(settings: Settings) -> None:
    from crawlerproj.processing.embedding.model_choice import model_tag
    from crawlerproj.processing.embedding.model_hub import find_model

    if model_tag(settings):
        find_model(settings.embedding_model)


def bytecode(_: Settings) -> None:
    """Compile what a crawl imports, which is a small share of what is installed."""
    for module in ("cli.parser", "cli.spider_runner", "components", "processing.loops"):
        importlib.import_module(f"crawlerproj.{module}")


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("crawlerproj").setLevel(logging.INFO)
    part = {"servers": servers, "model": model, "bytecode": bytecode}[sys.argv[1]]
    with suppress(CrawlerprojError):
        part(Settings.load())
