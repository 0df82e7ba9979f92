"""Turns parsed arguments into the stores and the crawler that they name."""

import json
import os
from argparse import Namespace

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.operator_settings import INHERITED_SETTINGS, Settings
from crawlerproj.stores.backends import Backends


def overrides_of(arguments: Namespace) -> dict[str, str]:
    pairs = [setting.partition("=") for setting in arguments.settings]
    if not all(name and equals for name, equals, _ in pairs):
        raise BadInput("-s takes NAME=VALUE")
    inherited: dict[str, str] = json.loads(os.environ.get(INHERITED_SETTINGS, "{}"))
    return inherited | {name: value for name, _, value in pairs}


def backends_of(arguments: Namespace) -> Backends:
    return Backends(Settings.load(overrides_of(arguments)))


def named_crawler(arguments: Namespace) -> tuple[Backends, Crawler]:
    backends = backends_of(arguments)
    return backends, backends.records.crawlers.get(arguments.brand, arguments.name)
