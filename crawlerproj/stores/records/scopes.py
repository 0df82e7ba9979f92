"""Loads a crawler's scope, including the URLs that its start URLs redirected to."""

from collections.abc import Container

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.policy.action_links import EXPLANATIONS
from crawlerproj.core.policy.admission import Admission
from crawlerproj.core.policy.machinery import Machinery
from crawlerproj.core.policy.scope import Scope
from crawlerproj.stores.records.mongo_records import Records


def load_scope(
    records: Records, crawler: Crawler, execution: Execution | None
) -> tuple[Scope, list[str]]:
    """Return the scope as `execution` left it, and the start URLs.

    A fast pass uses the scope of the last full execution.
    """
    urls, moves = records.crawlers.urls(crawler), []
    if execution and execution.is_fast:
        execution = records.executions.numbered(crawler, execution.number)
    if execution and execution.crawler.url_list == crawler.url_list:
        moves = records.executions.scope_moves(execution.id)
    return Scope(crawler.options, urls + moves), urls


def load_admission(records: Records, execution: Execution) -> tuple[Admission, list[str]]:
    scope, urls = load_scope(records, execution.crawler, execution)
    full = execution.is_fast and records.executions.numbered(execution.crawler, execution.number)
    cut_short_at = full.created_at.timestamp() if full and full.stop_reason else 0
    machinery = load_machinery(records, full or execution, scope)
    fast = execution.is_fast
    return Admission(scope, fast=fast, cut_short_at=cut_short_at, machinery=machinery), urls


def load_machinery(records: Records, execution: Execution, scope: Scope) -> Machinery:
    saved = records.patterns.load(execution.crawler.id) if scope.options.cut_traps else []
    return Machinery(execution.serial, saved, scope.is_always_fetched)


def learn_marked_actions(
    records: Records, execution: Execution, scope: Scope, urls: Container[str]
) -> None:
    """Tell the scope which of these URLs the execution's pages have marked up as actions."""
    if scope.options.auth:
        signs = records.links.actions_among(execution, urls)
        scope.marked_actions |= {
            scope.identity(url): EXPLANATIONS[sign] for url, sign in signs.items()
        }
