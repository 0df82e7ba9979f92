"""The `queries` command."""

from argparse import Namespace
from functools import partial

from crawlerproj.cli.context import named_crawler
from crawlerproj.cli.terminal import say, show, show_json, show_table
from crawlerproj.control.operations.visitor_queries import frequent_queries


def queries(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    read = partial(frequent_queries, backends, crawler, limit=arguments.limit, days=arguments.days)
    frequent, unanswered = [] if arguments.found_nothing else read(), read(found_nothing=True)
    if arguments.json:
        for row in {row["query"]: row for row in frequent + unanswered}.values():
            show_json(row)
        return 0
    for title, rows in (("Most frequent", frequent), ("Found nothing", unanswered)):
        if rows:
            show(f"\n{title}" if rows is unanswered and frequent else title)
            cells = ((f"{row['searches']:,}", row["last_day"], row["query"]) for row in rows)
            show_table(["SEARCHES", "LAST (UTC)", "QUERY"], cells)
    if not backends.settings.keep_queries_days:
        say("No queries are kept, since KEEP_QUERIES_DAYS is 0.")
    elif not frequent and not unanswered:
        say("No such queries yet. The log has searches from the search box and the HTTP API.")
    return 0
