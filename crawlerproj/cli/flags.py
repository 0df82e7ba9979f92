"""Makes command-line flags of the fields of a crawler's options."""

import argparse
from collections.abc import Iterable
from typing import get_origin

from crawlerproj.core.model.options import FLAGS

_METAVARS = {
    "strategy": "specific|sub|all",
    "include": "GLOB",
    "exclude": "GLOB",
    "drop_params": "NAME",
    "always_fetch": "GLOB",
    "keep_selectors": "CSS",
    "drop_selectors": "CSS",
    "render": "never|auto|always",
    "compare": "content|bytes",
    "max_loss": "PERCENT",
    "timeout": "SECONDS",
    "schedule": "WHEN",
    "fast_crawl": "MIN",
    "timezone": "ZONE",
}


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def add_crawler_options(parser: argparse.ArgumentParser, keys: Iterable[str] = FLAGS) -> None:
    """Add a flag for each crawler option.

    Values stay text here, so that the model validates them as it does for TOML files and the API.
    """
    group = parser.add_argument_group("crawler options")
    for key in keys:
        field = FLAGS[key]
        text = (field.description or "").replace("`", "")
        if field.default not in (None, ()):
            text += f" Default: {field.default}."
        if field.annotation is bool:
            group.add_argument(flag(key), action=argparse.BooleanOptionalAction, help=text)
        else:
            action = "append" if get_origin(field.annotation) is tuple else "store"
            group.add_argument(flag(key), action=action, metavar=_METAVARS.get(key, "N"), help=text)
