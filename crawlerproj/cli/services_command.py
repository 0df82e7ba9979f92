"""The `services` command."""

from argparse import Namespace

from crawlerproj.cli.context import backends_of
from crawlerproj.cli.terminal import say, show_json, show_table
from crawlerproj.stores.local.local_servers import local_servers


def services(arguments: Namespace) -> int:
    settings = backends_of(arguments).settings
    servers = local_servers(settings.home)
    for server in servers:
        if arguments.action == "stop":
            server.stop()
        elif settings.redis if server.name == "redis" else settings.mongo_uri:
            say(
                f"{server.program.setting} is set, so the local {server.program.title} is not used."
            )
        elif arguments.action == "start":
            server.start()
    if arguments.json:
        show_json({s.name: {"url": s.url, "pid": s.pid, "data": str(s.data)} for s in servers})
    else:
        show_table(
            ["SERVER", "STATE", "PID", "DATA"],
            [(s.program.title, "running" if s.pid else "stopped", s.pid, s.data) for s in servers],
        )
    return 0
