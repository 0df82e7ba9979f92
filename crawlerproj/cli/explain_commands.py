"""The commands `why`, `broken` and `diff`."""

from argparse import Namespace

from crawlerproj.cli.context import named_crawler
from crawlerproj.cli.terminal import say, show, show_json
from crawlerproj.control.operations.broken_links import broken_links
from crawlerproj.control.operations.explaining import explain
from crawlerproj.control.operations.lookups import execution_with_rows, find_execution, method_of
from crawlerproj.core.model.execution import iso
from crawlerproj.core.model.outcome import USABLE
from crawlerproj.core.model.page import RequestRow

_SOURCES_SHOWN = 5


def why(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    execution = execution_with_rows(backends, crawler, arguments.execution)
    found = explain(backends, execution, arguments.url)
    if arguments.json:
        show_json(found.as_json(all_links=arguments.all_links))
        return 0
    row = found.row
    verdict = row.outcome if row else "no task"
    show(f"{found.url}\n{verdict}{f' ({found.reason})' if found.reason else ''}: {found.detail}")
    if row and row.found_on:
        show(f"Found on {row.found_on}, at depth {row.depth}.")
    elif isinstance(row, RequestRow):
        show("It is a start request of the spider.")
    elif row:
        show("It was stored earlier, and no link led to it." if row.depth else "It is a start URL.")
    if found.linked_from and not (row and found.linked_from == [row.found_on]):
        show("Linked from:")
        _show_sources(
            found.linked_from, len(found.linked_from) if arguments.all_links else _SOURCES_SHOWN
        )
    if found.redirected_from:
        show(f"Reached by redirects from {', '.join(found.redirected_from[:_SOURCES_SHOWN])}.")
    for number, (at, result) in enumerate(found.attempts, 1):
        show(f"Attempt {number}: {iso(at)} {result}")
    if any(other is not row or other.method != "GET" for other in found.requests):
        show("The spider's requests for it:")
        for other in found.requests:
            reason = f" ({other.reason})" if other.reason else ""
            show(f"    {iso(other.at)} {other.method} {other.outcome}{reason}")
    return 0


def broken(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    execution = find_execution(backends, crawler)
    links = broken_links(backends, execution)
    for link in links:
        row = link.row
        if arguments.json:
            show_json(link.as_json())
        else:
            method = "" if method_of(row) == "GET" else f"{method_of(row)} "
            show(f"{row.reason}  {method}{row.url}")
            _show_sources(link.linked_from)
    if not links:
        say(f"Execution {execution.number} of {crawler.name} found no broken link.")
    return 0


def _show_sources(urls: list[str], most: int = _SOURCES_SHOWN) -> None:
    for url in urls[:most]:
        show(f"    on {url}")
    if len(urls) > most:
        show(f"    and on {len(urls) - most:,} more")


def diff(arguments: Namespace) -> int:
    # The import is late because it loads the parsers.
    from crawlerproj.control.operations.diffs import difference

    found = difference(*named_crawler(arguments), arguments.url, source=arguments.source)
    before_at, after_at = found.before_at and iso(found.before_at), iso(found.after_at)
    if arguments.json:
        show_json(found.as_json())
    elif found.lines or found.details:
        lines = [f"--- {found.url} {before_at}", f"+++ {found.url} {after_at}", *found.lines]
        for kind, name, before, after in found.details:
            lines.append(f"@@ {kind}{name and ': '}{name} @@")
            lines += [f"-{value}" for value in before] + [f"+{value}" for value in after]
        show("\n".join(lines).expandtabs())
    elif before_at:
        say("The text, links and data are the same in both versions; --source compares the markup.")
    else:
        say(f"{found.url} has only one version, stored at {after_at}.")
    if found.outcome not in USABLE:
        say(f"Its latest fetch was {found.outcome}, and stored nothing; `why` says more.")
    return 0
