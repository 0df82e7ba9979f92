"""The `try-login` command."""

from argparse import Namespace

from crawlerproj.cli.context import named_crawler
from crawlerproj.cli.terminal import show, show_json
from crawlerproj.engine.logins import trial


def try_login(arguments: Namespace) -> int:
    result = trial.try_login(*named_crawler(arguments))
    if arguments.json:
        show_json(result.as_json())
    else:
        show("\n".join(f"{step.outcome:<7} {step.text}" for step in result.steps))
    return 0 if result.ok else 1
