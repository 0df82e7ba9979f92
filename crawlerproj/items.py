"""The item that passes from the spider through the pipelines: the result of one task."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from crawlerproj.core.model.item import ItemBatch
from crawlerproj.core.model.outcome import Outcome, Reason, Verdict, Warn
from crawlerproj.core.model.page import CacheValidators, Content, Page, RequestRow, TaskRow, Worth
from crawlerproj.core.model.task import RequestTask
from crawlerproj.core.policy.wall_rules import Wall
from crawlerproj.processing.comparison import Comparison
from crawlerproj.worker.task_fetch import TaskFetch

_WARNINGS: dict[str, Warn] = {Reason.SOFT_404: Warn.SOFT_404, Reason.OUTAGE: Warn.BLOCKED}


@dataclass(slots=True, repr=False)
class PageItem:
    """A usable page starts as `new` or `changed`. Only the dedupe pipeline finds it `unchanged`."""

    url: str
    fetch: TaskFetch
    page: Page
    outcome: Outcome
    body: bytes | None = None  # A 304 and a task without a usable page have none.
    headers: list[tuple[bytes, bytes]] = field(default_factory=list)
    hash: str | None = None
    wall: Wall | None = None  # The page looks like this kind of notice.
    comparison: Comparison | None = None  # The first pipeline that needs it leaves it for the next.
    worth: Worth | None = None  # What a parsed page adds to those that were read before it.
    unstored: tuple[Content, bytes] | None = None  # A noindex page may be a wall too.
    items: ItemBatch | None = None  # A user's spider made these of the page.

    @property
    def fresh(self) -> tuple[Content, bytes] | None:
        """Return what the site has just sent, unless it is the stored page."""
        return (self.page.content, self.body) if self.page.content and self.body else self.unstored

    def __repr__(self) -> str:
        return f"<PageItem {self.url}>"


def usable_item(fetch: TaskFetch, content: Content, validators: CacheValidators) -> PageItem:
    outcome = Outcome.CHANGED if fetch.known and fetch.known.content else Outcome.NEW
    verdict = Verdict(outcome, detail=fetch.notes.remark)
    item = verdict_item(fetch, verdict, content.content_type, content.title)
    item.page.content, item.page.validators = content, validators
    item.page.row.warning = warning_for(content) or (Warn.EMPTY_SHELL if content.shell else None)
    return item


def not_stored_instead(item: PageItem, verdict: Verdict) -> PageItem:
    """Return an item that records this verdict in place of the page."""
    row = item.page.row
    other = verdict_item(item.fetch, verdict, row.content_type, row.title)
    # The spider has followed these links, and a rebuild of the frontier must find the same ones.
    other.page.passing_links = item.page.links_to_follow()
    other.page.action_links = item.page.action_links
    return other


def warning_for(content: Content) -> Warn | None:
    return _WARNINGS.get(content.notice or "")


def verdict_item(
    fetch: TaskFetch, verdict: Verdict, content_type: str | None = None, title: str | None = None
) -> PageItem:
    task = fetch.task
    row = (RequestRow if isinstance(task, RequestTask) else TaskRow)(
        url=task.url,
        outcome=verdict.outcome,
        reason=verdict.reason,
        error=verdict.error,
        detail=verdict.detail,
        status=fetch.status,
        depth=task.depth,
        attempts=task.attempts,
        found_on=task.found_on,
        redirects_to=fetch.notes.redirects_to,
        title=title,
        content_type=content_type,
        hash=None,
        at=datetime.now(UTC),
        earlier_attempts=task.earlier_attempts() if task.failures else (),
    )
    if isinstance(row, RequestRow) and isinstance(task, RequestTask):
        row.method, row.key = task.method, task.key
    page = Page(
        fetch.execution.serial,
        row,
        task.second_visit,
        fetch.notes.redirect,
        trap_state=task.trap_state,
        alt=task.alt,
    )
    return PageItem(task.url, fetch, page, verdict.outcome)
