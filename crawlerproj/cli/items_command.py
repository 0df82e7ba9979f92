"""The `items` command."""

import sys
from argparse import Namespace

from crawlerproj.cli.context import named_crawler
from crawlerproj.cli.terminal import say, show, show_fields, show_json
from crawlerproj.control.operations.spider_items import fields_of, select_items


def items(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    selection = select_items(backends, crawler, arguments.execution)
    execution, count = selection.execution, 0
    for stored in selection.read(backends):
        count += 1
        if arguments.json:
            show_json(stored.as_json())
        else:
            show(stored.url or "(from the spider's start)")
            show_fields(fields_of(stored))
    sys.stdout.flush()
    if not execution.state.ended:
        say(f"Execution {execution.number} is {execution.state}, so more items may follow.")
    elif not count:
        say(f"Execution {execution.number} of {crawler.name} has no items.")
    return 0
