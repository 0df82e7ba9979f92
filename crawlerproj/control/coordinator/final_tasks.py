"""Finds what is still to be fetched when the links have run out."""

from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.outcome import Reason
from crawlerproj.core.model.task import Kind, Task
from crawlerproj.core.policy.calendar_traps import LONGEST_STREAK
from crawlerproj.core.policy.redirect_chains import refetches_after_cookie_redirect
from crawlerproj.core.policy.removal import Missed, is_unreached, refusal_of_stored
from crawlerproj.core.policy.scope import Scope
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.scopes import learn_marked_actions, load_admission, load_machinery


def final_tasks(records: Records, execution: Execution, *, capped: bool) -> list[Task]:
    """Return second visits, unreached stored pages and the ends of traps. Some may be done."""
    hops = records.rows.hops(execution.id)
    tasks = (
        refetches_after_cookie_redirect(hops, records.rows.revisited(execution.id)) if hops else []
    )
    if tasks or capped:
        return tasks
    last_of_chains = list(records.links.with_trap_streak(execution, LONGEST_STREAK - 1))
    missed = records.removals.missed(execution) if execution.number > 1 else []
    unreached = [page for page in missed if is_unreached(page, execution)]
    if not (unreached or last_of_chains):
        return []
    admission, _ = load_admission(records, execution)
    learn_marked_actions(records, execution, admission.scope, {p.row.url for p in unreached})
    retired = retired_pages(records, execution, unreached)
    for page in sorted(unreached, key=lambda page: page.row.depth):
        if page.row.url not in retired and not refusal_of_stored(page, admission.scope):
            kind = Kind.IMAGE if page.is_image else Kind.PAGE
            tasks.append(
                Task(
                    page.row.url,
                    max(page.row.depth, 1),
                    kind=kind,
                    trap_state=page.trap_state,
                    alt=page.alt,
                )
            )
    return tasks + [task for page in last_of_chains for task in admission.chain_ends(page)]


def retired_pages(records: Records, execution: Execution, missed: list[Missed]) -> set[str]:
    """Return the stored samples of cut patterns that the execution has left alone."""
    spare = [
        page.row.url
        for page in missed
        if page.is_spare and (is_unreached(page, execution) or page.row.reason == Reason.TRAP)
    ]
    if not spare:
        return set()
    machinery = load_machinery(records, execution, Scope(execution.crawler.options, ()))
    bare_pages = records.rows.find(execution.id, {url.partition("?")[0] for url in spare})
    return {url for url in spare if machinery.pattern_against(url, bare_pages)}
