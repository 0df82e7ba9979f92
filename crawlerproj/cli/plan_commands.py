"""The commands `graph` and `plan`."""

from argparse import Namespace
from itertools import chain
from pathlib import Path
from typing import Any

from crawlerproj.cli.context import named_crawler
from crawlerproj.cli.export_command import write_out
from crawlerproj.cli.terminal import say, show_json, show_table
from crawlerproj.control.operations.plan_preview import next_jobs
from crawlerproj.core.model.errors import BadInput
from crawlerproj.processing.graph.crawler_graph import graph_export


def graph(arguments: Namespace) -> int:
    suffix = Path(arguments.output or "").suffix.lower()[1:]
    format: Any = arguments.format or (suffix if suffix in ("graphml", "html") else "json")
    if arguments.top is not None and arguments.top < 1:
        raise BadInput("--top must be at least 1")
    backends, crawler = named_crawler(arguments)
    pieces = graph_export(
        backends.records,
        crawler,
        format,
        by_site=arguments.sites,
        with_linked=arguments.linked,
        most_nodes=arguments.top,
    )
    if arguments.json and format == "json":  # --json promises one line for each object.
        pieces = chain((piece.replace(b"\n", b"") for piece in pieces), [b"\n"])
    write_out(pieces, arguments.output)
    return 0


def plan(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    if not crawler.has_strategy:
        say(f"{crawler.name} has no plan, because its spider makes all the requests.")
        return 0
    jobs: list[Any] = next_jobs(backends, crawler)
    if arguments.json:
        for job in jobs:
            show_json(job)
    else:
        show_table(
            ["SITE", "BUDGET", "KNOWN URLS", "MOST CENTRAL"],
            ((j["site"], j["budget"], len(j["urls"]), next(iter(j["urls"]), None)) for j in jobs),
        )
    if kept := crawler.options.task_limit - sum(job["budget"] for job in jobs):
        say(f"{kept:,} more tasks are kept for sites that are not known yet.")
    if not crawler.options.budget:
        say(f"{crawler.name} has no --budget, so it does not plan by its link graph.")
    return 0
