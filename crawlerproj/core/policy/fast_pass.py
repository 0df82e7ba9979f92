"""Decides which URLs a fast crawl watches, and which of them a pass takes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from crawlerproj.core.model.options import Options
from crawlerproj.core.model.outcome import USABLE, Error, Outcome
from crawlerproj.core.model.page import Page
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.revisit_intervals import History, after_visit
from crawlerproj.core.policy.urls import site_of

_FEWEST_FOR_A_SITE = 5
_FEW_DATES = 4


def fresh_links_of(page: Page, known: Page | None) -> list[str]:
    """Return the links that the page's last version lacked, if that had any."""
    before = set(_outgoing_links(known)) if known else set()
    return [link for link in _outgoing_links(page) if link not in before] if before else []


def note_visit(
    page: Page, known: Page | None, *, now: float, least_s: float, in_a_pass: bool
) -> None:
    """Add this visit to the page's history, from which its next one is planned."""
    row = page.row
    history = History(**known.history) if known and known.history else None
    if history is None and not _is_worth_watching(page, known, in_a_pass=in_a_pass):
        return
    changed = row.outcome is Outcome.CHANGED or bool(page.fresh_links)
    after = after_visit(
        history,
        now=now,
        changed=None if row.error else changed,
        new_links=bool(page.fresh_links),
        least_s=least_s,
        depth=row.depth,
    )
    page.history = asdict(after)


def _outgoing_links(page: Page) -> list[str]:
    if page.row.redirects_to:
        return [page.row.redirects_to]
    return page.passing_links or (page.content.links if page.content else [])


def _is_worth_watching(page: Page, known: Page | None, *, in_a_pass: bool) -> bool:
    """Choose stored pages except images, unstored pages with links, and URLs that may come up."""
    row = page.row
    if content := (page.content if row.outcome in USABLE else known and known.content):
        return not content.content_type.startswith("image/")
    leads_to_the_latest = row.depth == 0 and row.status in (302, 303, 307)
    too_early = in_a_pass and row.reason == "http_404"
    return (
        bool(page.passing_links) or leads_to_the_latest or too_early or row.error == Error.TRANSIENT
    )


def most_urgent(
    due: Sequence[tuple[Task, History | None]], options: Options, now: float
) -> list[Task]:
    """Return the most overdue tasks, but no more than a site answers before the next pass."""

    def overdue(history: History | None) -> float:
        return (now - history.visited_at) / (history.due_at - history.visited_at) if history else 1

    per_site = (
        max(_FEWEST_FOR_A_SITE, options.rate * options.fast_crawl_s) if options.rate else len(due)
    )
    taken, tasks = Counter[str](), []
    for task, _ in sorted(due, key=lambda entry: -overdue(entry[1])):
        taken[site := site_of(task.url)] += 1
        if taken[site] <= per_site:
            tasks.append(task)
    return tasks[: (options.task_limit + 1) // 2]  # The rest is room for new links.


def new_or_hinted(
    tasks: Sequence[Task], visits: Mapping[str, float], *, now: float, least_s: float
) -> list[Task]:
    """Keep the URLs that are new, or whose sitemap date is after their last fetch in `visits`."""
    dated = [task for task in tasks if task.modified_at and task.url in visits]
    newer = [task for task in dated if visits[task.url] < task.modified_at <= now]
    if len(newer) > max(_FEW_DATES, len(dated) / 2):
        newer = []  # Such a sitemap gives the time at which it was generated.
    hinted = {task.url for task in newer if visits[task.url] + least_s <= now}
    return [
        task for task in tasks if not task.counts or task.url not in visits or task.url in hinted
    ]
