"""Removes the stored pages that are gone or forbidden, when an execution closes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.outcome import USABLE, Outcome, Warn
from crawlerproj.core.model.page import TaskRow
from crawlerproj.core.policy import removal
from crawlerproj.core.policy.redirect_chains import MOST_HOPS, end_of
from crawlerproj.core.policy.removal import Missed
from crawlerproj.core.policy.urls import site_of, target_of
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.scopes import learn_marked_actions, load_scope


def remove_what_is_gone(records: Records, execution: Execution) -> None:
    """Remove the stored pages that this execution found gone or out of scope. Safe to repeat."""
    missed = records.removals.missed(execution) if execution.number > 1 else []
    reached = [page for page in missed if not removal.is_unreached(page, execution)]
    unreached = [page for page in missed if removal.is_unreached(page, execution)]
    moved, lost = _sort_moves(records, execution, [p for p in reached if removal.has_moved(p.row)])
    gone = [page for page in reached if removal.is_gone(page.row)]
    lost += _sent_away(records, execution, [p for p in reached if removal.has_moved_for_now(p.row)])
    gone += lost + _out_of_scope(records, execution, unreached)
    guarded = len(gone) >= removal.GUARDED_FROM
    stored = Counter(map(site_of, records.removals.stored_before(execution) if guarded else ()))
    removed, held = removal.guard(gone, stored, execution.number)
    held = [replace(page, row=removal.as_held(page.row)) for page in held]
    records.rows.revise(execution.id, [page.row for page in held])
    records.removals.hold(execution, held)
    remove(records, execution, removed + moved)


def remove(records: Records, execution: Execution, pages: Sequence[Missed]) -> None:
    """Mark the pages' rows as removed, and then remove the pages.

    Rows come first because a repeat after a crash would not find a page that is no longer stored.
    """
    pages = [replace(page, row=removal.as_removed(page.row)) for page in pages]
    records.rows.revise(execution.id, [page.row for page in pages])
    if execution.crawler.spider:
        urls = [page.row.url for page in pages]
        records.items.forget_pages(execution.crawler.id, urls, before=execution.serial)
    records.removals.remove(execution, pages)


def _sort_moves(
    records: Records, execution: Execution, pages: list[Missed]
) -> tuple[list[Missed], list[Missed]]:
    """Split redirected pages into those stored at their new URL and those that are lost.

    A page is lost if its redirect leads to no page of its own.
    """
    if not pages:
        return [], []
    redirects = records.rows.redirects(execution.id)
    ends = {page.row.url: end_of(page.row.url, redirects) for page in pages}
    rows = records.rows.find(execution.id, set(ends.values()))
    # Many redirects to the same page, under whatever URLs, indicate a parked domain or a
    # maintenance page.
    places = {url: rows[end].hash or end if end in rows else end for url, end in ends.items()}
    arrivals = Counter(places.values()) + Counter(
        end.partition("?")[0] + "?" for end in ends.values()
    )
    moved: list[Missed] = []
    lost: list[Missed] = []
    for page in pages:
        end, by_script = ends[page.row.url], page.row.status == 200
        redirects_to_end = max(
            arrivals[places[page.row.url]], arrivals[end.partition("?")[0] + "?"]
        )
        row = rows.get(end)
        if (
            row
            and row.outcome in USABLE
            and redirects_to_end < (2 if by_script else removal.GUARDED_FROM)
        ):
            moved.append(page)
        # A redirect target without a row is out of scope, unless max_pages cut it off.
        elif (row.outcome in USABLE or removal.is_gone(row)) if row else not execution.stop_reason:
            lost.append(replace(page, doubtful=by_script))
    return moved, lost


def _sent_away(records: Records, execution: Execution, pages: list[Missed]) -> list[Missed]:
    """Return the pages whose temporary redirect ends on "not found" or on the home page."""
    if not pages:
        return []
    redirects = records.rows.redirects(execution.id)
    ends = {page.row.url: end_of(page.row.url, redirects) for page in pages}
    dead_ends = {
        url
        for url, row in records.rows.find(execution.id, set(ends.values())).items()
        if row.reason in removal.NOT_FOUND
        or row.warning == Warn.SOFT_404
        or (row.outcome in USABLE and not row.warning and target_of(url) == "/")
    }
    return [replace(page, doubtful=True) for page in pages if ends[page.row.url] in dead_ends]


def _out_of_scope(records: Records, execution: Execution, unreached: list[Missed]) -> list[Missed]:
    if not unreached:
        return []
    scope, starts = load_scope(records, execution.crawler, execution)
    # If a limit stopped the crawl, a page that was not read may have an ordinary link to these
    # URLs.
    if not execution.stop_reason:
        learn_marked_actions(records, execution, scope, {page.row.url for page in unreached})
    # A start URL that is down today still covers what it used to redirect to.
    redirects, roots = records.removals.last_redirects(execution.crawler.id), set(starts)
    for _ in range(MOST_HOPS):
        roots |= {redirects[url] for url in redirects.keys() & roots}
    for url in roots:
        scope.add_root(url)
    # If the options are unchanged, only a start URL's redirect can have moved the scope. It may
    # move back, so the removal guard keeps these pages.
    previous = records.executions.numbered(execution.crawler, execution.number - 1)
    same_options = previous is not None and previous.crawler == execution.crawler
    gone = []
    for page in unreached:
        url = page.row.url
        if url in roots and not scope.refusal(url, 0):
            continue
        if refusal := removal.refusal_of_stored(page, scope):
            gone.append(
                replace(page, row=_row_without_a_task(page.row, *refusal), doubtful=same_options)
            )
    return gone


def _row_without_a_task(last: TaskRow, reason: str, rule: str) -> TaskRow:
    return replace(
        last,
        outcome=Outcome.REMOVED,
        reason=reason,
        detail=rule,
        status=None,
        attempts=0,
        earlier_attempts=(),
        redirects_to=None,
        hash=None,
        at=datetime.now(UTC),
    )
