"""Keeps challenges, maintenance pages, login forms and soft 404s from being stored as pages."""

from typing import Self

from scrapy.crawler import Crawler

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.extract.signatures import signature_of
from crawlerproj.core.model.outcome import Outcome, Reason, Verdict, Warn, skipped, transient
from crawlerproj.core.model.page import Content, Suspicion
from crawlerproj.core.policy import wall_rules
from crawlerproj.core.policy.wall_rules import Signs
from crawlerproj.items import PageItem, not_stored_instead
from crawlerproj.pipelines.versions import comparison_of
from crawlerproj.stores.backends import Backends
from crawlerproj.worker.assignment import worker_of

# Such pages often say noindex themselves, and then need no other reason to be left out.
_ORDINARY_NOINDEX = (Reason.SOFT_404, Reason.LOGIN_WALL)
_LONGEST_MESSAGE = 500
_NO_HTML = transient(Reason.OUTAGE, "a short message stands in place of the stored HTML page")


class WallPipeline:
    """A page that is only suspect is recorded as `unverified`, and judged when all rows are in."""

    def __init__(self, backends: Backends) -> None:
        self._backends = backends

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(worker_of(crawler).backends)

    async def process_item(self, item: PageItem) -> PageItem:
        task, known, wall = item.fetch.task, item.fetch.known, item.wall
        stored = known.content if known and known.body else None
        if not (wall or stored) or not item.fresh or item.fetch.scope.is_always_fetched(item.url):
            return item
        content, body = item.fresh
        if content.content_type not in HTML_TYPES:
            return _blocked(item, _NO_HTML) if stored and _is_a_message(content, stored) else item
        lost_a_page = False
        if stored and (comparison := await comparison_of(item, self._backends)):
            if not comparison.is_replaced:
                return item
            lost_a_page = comparison.lost_a_page
        bare = wall_rules.is_bare(item.url, content.links)
        signs = Signs(bare, wall_rules.was_redirected(task), replaced=stored is not None)
        is_expected = item.unstored and task.depth and not (stored or signs.redirected)
        if wall and is_expected and wall.kind in _ORDINARY_NOINDEX:
            return item
        if wall and wall_rules.is_certain(wall, signs):
            verdict = wall_rules.verdict_on(wall, signs, task)
            in_the_way = verdict.outcome is Outcome.FAILED or signs.redirected
            is_a_wall = in_the_way and wall.kind in wall_rules.WALLS
            return _blocked(item, verdict) if is_a_wall else not_stored_instead(item, verdict)
        if task.second_visit or not (lost_a_page or (wall and wall_rules.is_suspect(wall, signs))):
            return item
        detail = wall.evidence if wall else "a short text stands in place of the stored page"
        held = not_stored_instead(item, skipped(Reason.UNVERIFIED, detail))
        utf8, _ = as_utf8(body, f"charset={content.charset}")
        signature = await item.fetch.work.compute(
            item.fetch, len(utf8), signature_of, utf8, item.url
        )
        before = known.suspicion if known else None
        held.page.suspicion = Suspicion(
            wall.kind if wall else None,
            signature,
            is_bare=bool(bare and stored and not wall_rules.is_bare(item.url, stored.links)),
            visits=before.visits + 1 if before and before.signature == signature else 1,
        )
        return held


def _blocked(item: PageItem, verdict: Verdict) -> PageItem:
    held = not_stored_instead(item, verdict)
    held.page.row.warning = Warn.BLOCKED
    return held


def _is_a_message(fresh: Content, stored: Content) -> bool:
    """Tell whether a proxy's or a framework's error message stands in place of a page."""
    is_text = fresh.content_type in ("text/plain", "application/json")
    return is_text and fresh.size <= _LONGEST_MESSAGE and stored.content_type in HTML_TYPES
