"""The commands and their options. A command's module is imported only when it runs."""

import argparse
import importlib
import sys
from collections.abc import Callable, Sequence

from crawlerproj.cli.flags import add_crawler_options, flag
from crawlerproj.core import __version__
from crawlerproj.core.model.caps import Caps
from crawlerproj.core.model.crawler import DEFAULT_BRAND
from crawlerproj.core.model.environment import program
from crawlerproj.core.model.option_groups import MAP_OPTIONS, READ_OPTIONS
from crawlerproj.core.model.outcome import Outcome

_AddCommand = Callable[..., argparse.ArgumentParser]


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog=program(),
        description="A fair, polite web crawler.",
        epilog=f"To begin: {program()} crawl example.com",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"crawlerproj {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(
        name: str, handler: str, summary: str, *, named: bool = True
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(handler=_lazy(handler), parser=sub)
        if named:
            sub.add_argument("name", metavar="NAME", help="the crawler")
            _add_brand(sub)
        sub.add_argument("--json", action="store_true", help="print one JSON object per line")
        sub.add_argument(
            "-s",
            dest="settings",
            metavar="NAME=VALUE",
            action="append",
            default=[],
            help="a setting; wins over the environment",
        )
        return sub

    _add_crawl_commands(command)
    _add_execution_commands(command)
    _add_page_commands(command)
    _add_knowledge_commands(command)
    _add_assistant_commands(command)
    _add_api_commands(command)
    _add_storage_commands(command)
    _add_administration_commands(command)

    for word in sys.argv[1:] if argv is None else argv:
        if word != word.encode(errors="replace").decode():
            parser.error(f"{word!r} is not valid UTF-8")
    arguments, extra = parser.parse_known_args(argv)
    # argparse stops collecting URLs at the first option.
    if "urls" in arguments and not any(word.startswith("-") for word in extra):
        arguments.urls += extra
    elif "query" in arguments and not any(word.startswith("--") for word in extra):
        arguments.query += extra
    elif extra:
        arguments.parser.error(f"unrecognized arguments: {' '.join(extra)}")
    return arguments


def _add_crawl_commands(command: _AddCommand) -> None:
    crawl = command(
        "crawl", "crawl_commands.crawl", "save a crawler and run it, or resume it", named=False
    )
    crawl.add_argument("urls", metavar="URL", nargs="*", help="where to start")
    crawl.add_argument("--name", help="the crawler's name (default: from the first URL)")
    _add_brand(crawl)
    add_crawler_options(crawl)

    crawl.add_argument("--urls-file", metavar="FILE", help="more start URLs, in a text or CSV file")

    run = command("run", "crawl_commands.run", "run a saved crawler, or resume it")
    for starter in (crawl, run):
        starter.add_argument("--detach", action="store_true", help="only queue it, for workers")

    run.add_argument(
        "--no-process",
        dest="process",
        action="store_false",
        help="leave reading and indexing to a worker",
    )

    apply = command(
        "apply", "crawler_commands.apply", "save the crawlers of a TOML file", named=False
    )
    apply.add_argument("file", metavar="FILE")
    apply.add_argument("--dry-run", action="store_true", help="only show what would change")
    _add_brand(apply)


def _add_execution_commands(command: _AddCommand) -> None:
    worker = command("worker", "worker_command.worker", "serve all queued executions", named=False)
    worker.add_argument("--processes", metavar="N", type=int, help="run and supervise this many")
    worker.add_argument("--concurrency", metavar="N", help="open requests for each process")
    worker.add_argument(
        "--no-coordinate",
        dest="coordinate",
        action="store_false",
        help="leave schedules, recovery and retention to other workers",
    )
    worker.add_argument(
        "--no-process",
        dest="process",
        action="store_false",
        help="leave reading and indexing to others",
    )
    worker.add_argument("--supervised", action="store_true", help=argparse.SUPPRESS)

    status = command(
        "status", "status_command.status", "show executions, workers and waiting sites", named=False
    )
    status.add_argument("--brand", help="only this brand's executions (default: all)")

    command(
        "wait", "execution_control.wait", "wait for the latest execution, and print its summary"
    )
    command(
        "pause", "execution_control.pause", "pause the unfinished execution, or the fast passes"
    )
    command("resume", "execution_control.resume", "let workers go on with what was paused")
    command(
        "cancel",
        "execution_control.cancel",
        "end the unfinished execution and the fast passes, and keep what they stored",
    )

    for name, summary in (
        ("held", "list the losses of entities and values that a guard holds back"),
        ("confirm", "apply what the guards held back: removals of pages, entities and values"),
        ("discard", "keep the old entities and values that a guard held"),
    ):
        command(name, f"hold_commands.{name}", summary).add_argument(
            "hold", metavar="HOLD", nargs="?", help="the id of one hold (default: all)"
        )
    command("try-login", "login_command.try_login", "log in once, and tell what happened")


def _add_page_commands(command: _AddCommand) -> None:
    pages = command("pages", "list_commands.pages", "list what became of each URL")
    pages.add_argument("--execution", metavar="ID", help="its id or number (default: the latest)")
    pages.add_argument("--outcome", choices=[str(o) for o in Outcome], help="only these rows")
    pages.add_argument("--reason", help="only rows with this reason, such as http_404")

    items = command("items", "items_command.items", "list the items that your spider yielded")
    items.add_argument(
        "--execution", metavar="ID", help="only its own, by id or number (default: the current)"
    )

    cat = command("cat", "list_commands.cat", "print a stored body, or its text")
    cat.add_argument("url", metavar="URL")
    cat.add_argument("--text", action="store_true", help="its main text")
    cat.add_argument("--markdown", action="store_true", help="its main text, as Markdown")
    cat.add_argument("--version", metavar="HASH", help="the body with this hash, not the latest")
    why = command("why", "explain_commands.why", "tell why a URL was or was not fetched")
    why.add_argument("url", metavar="URL", help="or a path on the crawler's site")
    why.add_argument("--execution", metavar="ID", help="its id or number (default: the latest)")
    why.add_argument("--all-links", action="store_true", help="list every page that links to it")
    command(
        "broken", "explain_commands.broken", "list each failed URL with the pages that link to it"
    )
    diff = command(
        "diff", "explain_commands.diff", "show what the latest change did to a page's text"
    )
    diff.add_argument("url", metavar="URL")
    diff.add_argument("--source", action="store_true", help="compare the markup instead")
    executions = command("executions", "list_commands.executions", "list a crawler's executions")
    executions.add_argument("--fast", action="store_true", help="also the last day's fast passes")

    graph = command("graph", "plan_commands.graph", "export the link graph")
    graph.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    graph.add_argument(
        "--format",
        type=str.lower,
        choices=["json", "graphml", "html"],
        help="default: by FILE, or json",
    )
    graph.add_argument("--sites", action="store_true", help="one node for each site")
    graph.add_argument("--linked", action="store_true", help="also URLs that are only linked to")
    graph.add_argument("--top", metavar="N", type=int, help="only the most central nodes")
    command("plan", "plan_commands.plan", "show the next execution's budget and URLs for each site")


def _add_knowledge_commands(command: _AddCommand) -> None:
    search = command("search", "knowledge_commands.search", "search a crawler's pages and entities")
    search.add_argument("query", metavar="QUERY", nargs="*", help="words, or a question")
    search.add_argument("--limit", metavar="N", type=int, default=10, help="default: %(default)s")
    search.add_argument(
        "--language", metavar="CODE", help="only pages in this language, such as de"
    )
    search.add_argument("--under", metavar="PATH", help="only pages under this path or URL")
    entities = command(
        "entities", "knowledge_commands.entities", "list the FAQs, products and other entities"
    )
    changes = command(
        "changes", "knowledge_commands.changes", "list new, changed and removed pages"
    )
    changes.add_argument(
        "--after", metavar="ID", type=change_id, default=0, help="the last one seen"
    )
    changes.add_argument("--entities", action="store_true", help="those of entities, by field")
    command("problems", "knowledge_commands.problems", "list what could not be read, and why")

    alerts = command("alerts", "notification_commands.alerts", "list open and past incidents")
    alerts.add_argument("--test", action="store_true", help="send a test alert instead")
    webhook = command(
        "webhook", "notification_commands.webhook", "list what was sent to the webhook"
    ).add_mutually_exclusive_group()
    webhook.add_argument("--test", action="store_true", help="send a test event instead")
    webhook.add_argument("--resend", metavar="ID", help="send this message again instead")

    export = command(
        "export", "export_command.export", "write the pages, entities or items to a file"
    )
    export.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    export.add_argument(
        "--format",
        type=str.lower,
        choices=["jsonl", "csv", "xlsx", "warc", "jsonld"],
        help="default: by FILE, or jsonl",
    )
    export.add_argument("--entities", action="store_true", help="the entities, not the pages")
    export.add_argument("--items", action="store_true", help="your spider's items, not the pages")
    export.add_argument("--chunks", action="store_true", help="the pages' sections, with ids")
    export.add_argument("--markdown", action="store_true", help="add each page's Markdown")
    for typed in (search, entities, export):
        typed.add_argument("--type", help="only entities of this type, such as faq or Product")

    preview = command(
        "preview", "knowledge_commands.preview", "try connectors on stored pages; save nothing"
    )
    preview.add_argument("url", metavar="URL", nargs="?", help="default: a few that they apply to")
    preview.add_argument("--file", metavar="FILE", help="take the connectors from this TOML file")

    process = command(
        "process", "process_commands.process", "read and index changed pages", named=False
    )
    process.add_argument(
        "name", metavar="NAME", nargs="?", help="only this crawler's, and then exit"
    )
    process.add_argument("--beside", help=argparse.SUPPRESS)
    _add_brand(process)
    reprocess = command(
        "reprocess", "process_commands.reprocess", "read and index all stored pages again"
    )
    reprocess.add_argument("--detach", action="store_true", help="only queue them, for workers")


def _add_assistant_commands(command: _AddCommand) -> None:
    read = command("read", "read_command.read", "print one URL as Markdown", named=False)
    read.add_argument("url", metavar="URL", help="a page or a document")
    add_crawler_options(read, READ_OPTIONS)
    map = command("map", "map_command.map_site", "list a site's URLs; save nothing", named=False)
    map.add_argument("urls", metavar="URL", nargs="*", help="where to start")
    add_crawler_options(map, MAP_OPTIONS)
    _add_brand(command("mcp", "mcp_command.mcp", "serve an assistant over MCP", named=False))


def _add_api_commands(command: _AddCommand) -> None:
    serve = command(
        "serve", "serve_command.serve", "serve the HTTP API and the console", named=False
    )
    serve.add_argument("--port", metavar="N", type=int, default=8000, help="default: %(default)s")
    serve.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    serve.add_argument("--worker", action="store_true", help="also run a worker")
    serve.add_argument(
        "--no-link", dest="link", action="store_false", help="make no link that signs in"
    )

    token = command("token", "brand_commands.token", "make an API token for a brand", named=False)
    token.add_argument(
        "--kind",
        choices=["full", "search", "operator"],
        default="full",
        help="search can only search; operator acts for every brand (default: %(default)s)",
    )
    token.add_argument("--crawler", metavar="NAME", help="the only one that it may search")
    token.add_argument("--label", metavar="TEXT", default="", help="what it is for")
    box = token.add_argument_group("for --kind search")
    box.add_argument(
        "--origin",
        dest="origins",
        metavar="URL",
        action="append",
        help="a site that may use it, such as https://example.com; repeatable (default: any)",
    )
    box.add_argument("--calls", metavar="N", help="searches a minute (default: the brand's cap)")
    box.add_argument(
        "--visitor-share", metavar="PERCENT", help="one visitor's part of those (default: 10)"
    )
    box.add_argument(
        "--behind-login",
        action="store_const",
        const=True,
        help="also find pages that were crawled behind a login, or by a spider",
    )
    queries = command(
        "queries", "queries_command.queries", "show what visitors searched for, and did not find"
    )
    queries.add_argument("--limit", metavar="N", type=int, default=20, help="default: %(default)s")
    queries.add_argument("--days", metavar="N", type=int, help="only the last N days")
    queries.add_argument("--found-nothing", action="store_true", help="only those without a hit")
    tokens = command("tokens", "brand_commands.tokens", "list the API tokens", named=False)
    tokens.add_argument("--brand", help="only this brand's (default: all)")
    revoke = command("revoke", "brand_commands.revoke", "end an API token", named=False)
    revoke.add_argument("id", metavar="ID", help="as `tokens` lists it")

    caps = command("caps", "brand_commands.caps", "show or set what a brand may use", named=False)
    for key, field in Caps.model_fields.items():
        caps.add_argument(
            flag(key), metavar="N", help=f"{field.description} Default: {field.default}."
        )
    for of_a_brand in (token, caps):
        of_a_brand.add_argument("brand", metavar="BRAND")


def _add_storage_commands(command: _AddCommand) -> None:
    backup = command(
        "backup", "storage_commands.backup", "write all records and pages to a file", named=False
    )
    backup.add_argument("file", metavar="FILE", help="the ZIP file to write")
    backup.add_argument("--replace", action="store_true", help="write over FILE if it exists")
    restore = command("restore", "storage_commands.restore", "restore a backup", named=False)
    restore.add_argument("file", metavar="FILE", nargs="?", help="what `backup` wrote")
    restore.add_argument("--replace", action="store_true", help="delete what is stored now")
    restore.add_argument(
        "--external", action="store_true", help="only finish a restore that other tools made"
    )
    for each, text in (
        (backup, "leave out the home's secret.key"),
        (restore, "go ahead although logins and webhooks cannot be read"),
    ):
        each.add_argument("--without-key", dest="key", action="store_false", help=text)
    command(
        "tidy", "storage_commands.tidy", "delete orphan packs and what has expired", named=False
    )


def _add_administration_commands(command: _AddCommand) -> None:
    crawlers = command("crawlers", "list_commands.crawlers", "list the saved crawlers", named=False)
    crawlers.add_argument("--brand", help="only this brand's (default: all)")

    delete = command("delete", "crawler_commands.delete", "delete a crawler and all that it stored")
    delete.add_argument("--yes", action="store_true", help="do not ask")

    command(
        "bot-key", "bot_key_command.bot_key", "make a key that signs requests", named=False
    ).add_argument("file", metavar="FILE", help="a new file for the private key")

    services = command(
        "services", "services_command.services", "control the local servers", named=False
    )
    services.add_argument("action", choices=["start", "stop", "status"])
    command(
        "shard", "shard_command.shard", "apply the shard keys to a sharded MongoDB", named=False
    )


def change_id(text: str) -> int:
    if not 0 <= (number := int(text)) < 2**63:
        raise ValueError(text)
    return number


def _add_brand(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--brand", default=DEFAULT_BRAND, help="its owner (default: %(default)s)")


def _lazy(path: str) -> Callable[[argparse.Namespace], int]:
    module, _, function = path.partition(".")

    def handle(arguments: argparse.Namespace) -> int:
        return int(
            getattr(importlib.import_module(f"crawlerproj.cli.{module}"), function)(arguments)
        )

    return handle
