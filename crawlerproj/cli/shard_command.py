"""The `shard` command."""

import json
from argparse import Namespace

from crawlerproj.cli.context import backends_of
from crawlerproj.cli.terminal import show_json, show_table
from crawlerproj.stores.records.sharding import SHARD_KEYS


def shard(arguments: Namespace) -> int:
    backends_of(arguments).records.shard()
    keys = {name: dict([key]) for name, key in SHARD_KEYS.items()}
    if arguments.json:
        show_json(keys)
    else:
        show_table(["COLLECTION", "SHARD KEY"], [(n, json.dumps(key)) for n, key in keys.items()])
    return 0
