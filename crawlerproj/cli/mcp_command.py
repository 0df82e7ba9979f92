"""The `mcp` command."""

import os
from argparse import Namespace

from crawlerproj.cli import INTERRUPTED
from crawlerproj.cli.context import backends_of
from crawlerproj.cli.terminal import on_stop_signals
from crawlerproj.core.model.crawler import checked_name
from crawlerproj.web.mcp_server import make_server


def mcp(arguments: Namespace) -> int:
    brand, backends = checked_name("brand", arguments.brand), backends_of(arguments)
    backends.check(with_redis=False)
    # Nothing needs saving, and the thread that waits for input would hold up a normal exit.
    on_stop_signals(lambda *_: os._exit(INTERRUPTED))
    make_server(backends, lambda _: brand).run("stdio")
    return 0
