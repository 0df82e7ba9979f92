"""Takes crawlers in turn, one bounded step each. A crawler has one processor at a time."""

import contextlib
import logging

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.processing.alerts.incidents import update_incidents
from crawlerproj.processing.backlog import catch_up_index
from crawlerproj.processing.batch import process_batch
from crawlerproj.processing.claim_keeper import Claim, claimed
from crawlerproj.processing.entities.feed import finish_interrupted_report
from crawlerproj.processing.entities.settling import settle
from crawlerproj.processing.entities.warnings import entity_warnings
from crawlerproj.processing.execution_end import finalize_execution, reprocess_if_outdated
from crawlerproj.processing.page_reader import PageReader
from crawlerproj.processing.stale_index import clear_stale_index
from crawlerproj.processing.summaries import request_summaries
from crawlerproj.stores.backends import Backends

logger = logging.getLogger(__name__)
_BATCH = 500
# After two crashes in a row, pages are processed one at a time to find the page that causes them.
_CRASHES_BEFORE_SINGLE_PAGES = 2
_SINGLE_PAGES_FOR_A_COMMIT = 50  # A commit to the index costs more than reading a page.
_CRASHES_BEFORE_POISON = 5
_FAILURE_COOLDOWN_S = 2


class Processor:
    def __init__(self, backends: Backends, *, warns: bool = False) -> None:
        self._backends = backends
        self._warns = warns
        self._reader = PageReader(backends.settings)
        self.bytes_read = 0

    def step(self, crawler_id: str) -> bool:
        """Process one batch. Return False if another process holds the crawler."""
        records = self._backends.records
        self._backends.check_room()
        with claimed(
            records.processing, crawler_id, self._backends.settings.lease_seconds
        ) as claim:
            if claim is None:
                return False
            claim.cooldown_s = _FAILURE_COOLDOWN_S
            if crawler := records.crawlers.with_id(crawler_id):
                self._work(crawler, claim)
            if crawler is None or records.crawlers.with_id(crawler_id) is None:
                self._backends.forget_crawler(crawler_id)  # The crawler was deleted meanwhile.
            claim.cooldown_s = 0
        return True

    def close(self) -> None:
        self._reader.close()

    def _work(self, crawler: Crawler, claim: Claim) -> None:
        backends, records = self._backends, self._backends.records
        crashes = claim.previous_state.get("deaths", 0) + bool(claim.previous_state.get("holder"))
        singly = (
            _BATCH
            if crashes >= _CRASHES_BEFORE_SINGLE_PAGES
            else claim.previous_state.get("singly", 0)
        )
        if crashes:
            claim.keep(deaths=crashes)
        # A stale index betrays a restore, of which the feed must know before its next entry.
        if claim.previous_state.get("index_behind") is False:
            with contextlib.suppress(CrawlerprojError):
                clear_stale_index(backends, crawler.id)
        finish_interrupted_report(records, crawler, claim)
        reprocess_if_outdated(records, crawler, claim)
        # Read the execution before the marks: once it has ended, all its pages are marked.
        ended = records.executions.next_to_follow_up(crawler.id)
        if marked := records.marks.oldest(crawler.id, 1 if singly else _BATCH):
            reader = self._reader if crashes < _CRASHES_BEFORE_POISON else None
            self.bytes_read += process_batch(backends, reader, crawler, marked, claim)
        claim.keep(deaths=0, singly=max(singly - 1, 0) if marked else 0)
        settled = not marked and settle(records, crawler, claim, ended)
        if ended and settled:
            finalize_execution(backends, crawler, ended)
            if self._warns and not ended.is_fast:
                for warning in entity_warnings(records, crawler):
                    logger.warning("%s", warning)
        elif settled:
            update_incidents(backends, crawler)  # A new connector or a decision may end one.
        if settled and not (ended and ended.is_fast):
            request_summaries(records, crawler.id)
        if marked and singly % _SINGLE_PAGES_FOR_A_COMMIT:
            return
        if marked or claim.previous_state.get("index_behind"):
            try:
                catch_up_index(backends, crawler.id)
            except CrawlerprojError:
                if not (marked or ended):  # Texts, entities and the feed go on without the index.
                    raise
            else:
                claim.final_state["index_behind"] = False
