"""Tells the crawler's learner of URL patterns what each task gave."""

from collections.abc import Sequence

from crawlerproj.core.model.outcome import USABLE, Outcome, Reason
from crawlerproj.core.model.page import SPARE, Worth
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.machinery import verdict_for
from crawlerproj.items import PageItem, not_stored_instead


def learn_from(item: PageItem, new_links: Sequence[Task]) -> PageItem:
    """Return the item, or a skipped one if it was only a sample of a pattern that is cut."""
    fetch = item.fetch
    if not fetch.options.cut_traps:
        return item
    admission, worth = fetch.admission, _worth_of(item)
    admission.machinery.observe(fetch.task, worth, [task for task in new_links if not task.chain])
    is_spare = worth in SPARE and item.outcome is Outcome.NEW
    is_a_sample = is_spare and fetch.task.depth and "?" in item.url
    cut = admission.pattern_against(item.url) if is_a_sample else None
    return not_stored_instead(item, verdict_for(cut)) if cut else item


def _worth_of(item: PageItem) -> Worth:
    page, admission = item.page, item.fetch.admission
    if item.wall and item.wall.kind is not Reason.LOGIN_WALL:
        return Worth.UNKNOWN
    if item.worth:
        return item.worth
    if (target := page.row.redirects_to) and ("?" in item.url or item.url.startswith(target)):
        leads_back = admission.has_offered(target) or not admission.scope.covers(target)
        return Worth.NOTHING if leads_back else Worth.UNKNOWN
    if item.outcome not in USABLE or page.content is None:
        return Worth.UNKNOWN
    # A file is a page, and a page that the site did not send again is what it was.
    defers = page.content.canonical_url not in (None, item.url)
    return Worth(page.content.worth or (Worth.UNKNOWN if defers else Worth.PAGE))
