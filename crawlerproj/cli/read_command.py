"""The `read` command."""

import asyncio
from argparse import Namespace

from crawlerproj.cli.context import overrides_of
from crawlerproj.cli.flags import flag
from crawlerproj.cli.terminal import say, show, show_json
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.option_groups import READ_OPTIONS
from crawlerproj.core.model.options import Options
from crawlerproj.core.model.validation import validated
from crawlerproj.engine.serverless.url_reader import read_url


def read(arguments: Namespace) -> int:
    given = {key: value for key in READ_OPTIONS if (value := getattr(arguments, key)) is not None}
    options, settings = validated(Options, given, flag), Settings.load(overrides_of(arguments))
    page = asyncio.run(read_url(arguments.url, options, settings))
    if arguments.json:
        show_json(page.as_json())
        return 0
    show(page.markdown.expandtabs(4))
    for note in page.notes:
        say(f"Note: {note}.")
    return 0
