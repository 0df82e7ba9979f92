"""Tells the crawler's learner of URL patterns what each task gave."""

from collections.abc import Sequence

from crawlerproj.core.model.outcome import USABLE, Outcome, Reason
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.machinery import verdict_for
from crawlerproj.core.policy.novelty import Worth
from crawlerproj.items import PageItem, not_stored_instead


def learn_from(item: PageItem, new_links: Sequence[Task]) -> PageItem:
    """Return the item, or a skipped one if it was only a sample of a pattern that is cut."""
    fetch = item.fetch
    if not fetch.options.cut_traps:
        return item
    admission, worth = fetch.admission, _worth_of(item)
    was_cut = worth is not Worth.PAGE and admission.pattern_against(item.url)
    admission.machinery.observe(fetch.task, worth, [task for task in new_links if not task.chain])
    is_spare = worth in (Worth.NOTHING, Worth.SELECTION) and item.outcome is Outcome.NEW
    if was_cut and is_spare and fetch.task.depth and "?" in item.url:
        return not_stored_instead(item, verdict_for(was_cut))
    return item


def _worth_of(item: PageItem) -> Worth:
    page, admission = item.page, item.fetch.admission
    if item.wall and item.wall.kind is not Reason.LOGIN_WALL:
        return Worth.UNKNOWN
    if item.worth:
        return item.worth
    if (target := page.row.redirects_to) and "?" in item.url:
        leads_back = admission.has_offered(target) or not admission.scope.covers(target)
        return Worth.NOTHING if leads_back else Worth.UNKNOWN
    if item.outcome not in USABLE or page.content is None:
        return Worth.UNKNOWN
    # A file is a page. So is an HTML page that was not parsed again, unless it may be a copy.
    defers = page.content.canonical_url not in (None, item.url)
    was_stored = item.outcome is Outcome.CHANGED
    may_be_a_copy = defers or (was_stored and admission.machinery.is_under_suspicion(item.url))
    return Worth.UNKNOWN if may_be_a_copy else Worth.PAGE
