"""Takes crawlers in turn, one bounded step each. A crawler has one processor at a time."""

import logging

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import CrawlerprojError
from crawlerproj.processing.backlog import catch_up_index
from crawlerproj.processing.batch import process_batch
from crawlerproj.processing.claim_keeper import Claim, claimed
from crawlerproj.processing.execution_end import follow_connectors, settle
from crawlerproj.processing.page_reader import PageReader
from crawlerproj.processing.stale_entities import connector_warnings, drop_stale_entities
from crawlerproj.stores.backends import Backends

logger = logging.getLogger(__name__)
_BATCH = 500
# After two crashes in a row, pages are processed one at a time to find the page that causes them.
_DEATHS_BEFORE_CARE = 2
_DEATHS_BEFORE_POISON = 5
_REST_AFTER_A_FAILURE_S = 2


class Processor:
    def __init__(self, backends: Backends, *, warns: bool = False) -> None:
        self._backends = backends
        self._warns = warns
        self._reader = PageReader(backends.settings)

    def step(self, crawler_id: str) -> bool:
        """Process one batch. Return False if another process holds the crawler."""
        records = self._backends.records
        with claimed(
            records.processing, crawler_id, self._backends.settings.lease_seconds
        ) as claim:
            if claim is None:
                return False
            claim.rest_s = _REST_AFTER_A_FAILURE_S
            if crawler := records.crawlers.with_id(crawler_id):
                self._work(crawler, claim)
            if crawler is None or records.crawlers.with_id(crawler_id) is None:
                self._backends.forget_crawler(crawler_id)  # The crawler was deleted meanwhile.
            claim.rest_s = 0
        return True

    def close(self) -> None:
        self._reader.close()

    def _work(self, crawler: Crawler, claim: Claim) -> None:
        backends, records = self._backends, self._backends.records
        deaths = claim.found.get("deaths", 0) + bool(claim.found.get("holder"))
        singly = _BATCH if deaths >= _DEATHS_BEFORE_CARE else claim.found.get("singly", 0)
        if deaths:
            claim.keep(deaths=deaths)
        follow_connectors(records, crawler, claim)
        # Read the execution before the marks: once it has ended, all its pages are marked.
        ended = records.executions.unsettled(crawler.id)
        if marked := records.marks.oldest(crawler.id, 1 if singly else _BATCH):
            reader = self._reader if deaths < _DEATHS_BEFORE_POISON else None
            process_batch(backends, reader, crawler, marked, claim)
        claim.keep(deaths=0, singly=max(singly - 1, 0) if marked else 0)
        settled = not drop_stale_entities(records, crawler) and not marked
        if ended and settled:
            settle(backends, crawler, ended)
            if self._warns and not ended.is_fast:
                for warning in connector_warnings(records, crawler):
                    logger.warning("%s", warning)
        if marked or claim.found.get("index_behind"):
            try:
                catch_up_index(backends, crawler.id)
            except CrawlerprojError:
                if settled and not ended:  # Texts, entities and the feed go on without the index.
                    raise
            else:
                claim.leaves["index_behind"] = False
