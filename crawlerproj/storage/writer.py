"""Writes a batch of results in the order that a crash cannot break: packs, pages, rows."""

import secrets
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from crawlerproj.model.execution import Execution
from crawlerproj.model.page import BodyLocation, Page
from crawlerproj.storage.bodies import CrawlerHash, StoredPack
from crawlerproj.storage.content import ContentStore
from crawlerproj.storage.records import Records

_UPLOADS_AT_ONCE = 8


@dataclass(slots=True)
class Result:
    execution: Execution
    page: Page
    known: Page | None  # What was recorded of the URL before.
    warc_record: bytes | None = None  # Present when `page` brings new content.
    replayed: bool = False  # `page` is recorded already; only its row may be missing.

    @property
    def crawler(self) -> str:
        return self.execution.crawler.id

    @property
    def body_key(self) -> CrawlerHash:
        assert self.page.content is not None
        return self.crawler, self.page.content.hash


class Batch:
    """`write` may be repeated after any failure, and then writes the same objects again."""

    def __init__(self, results: Sequence[Result]) -> None:
        self._results = results
        self._token = secrets.token_hex(8)
        self._bodies_stored = False

    def write(self, records: Records, store: ContentStore) -> None:
        alive = records.executions.existing({result.execution.id for result in self._results})
        results = [result for result in self._results if result.execution.id in alive]
        if not self._bodies_stored:
            self._store_bodies([r for r in results if r.warc_record], records, store)
            self._bodies_stored = True
        fetched = [result for result in results if not result.replayed]
        refused = records.pages.write(
            [(result.crawler, result.page) for result in fetched],
            likely_new=[result.known is None for result in fetched],
        )
        _adopt_the_record([fetched[position] for position in refused], records)
        records.rows.write([(result.execution.id, result.page) for result in results])

    def _store_bodies(self, results: list[Result], records: Records, store: ContentStore) -> None:
        known = records.bodies.find({result.body_key for result in results})
        added: dict[CrawlerHash, BodyLocation] = {}
        packs: defaultdict[str, list[bytes]] = defaultdict(list)
        sizes: defaultdict[str, int] = defaultdict(int)
        owners: dict[str, Execution] = {}
        for result in results:
            assert result.warc_record is not None
            location = known.get(result.body_key) or added.get(result.body_key)
            if location is None:
                execution = result.execution
                key = f"{execution.crawler.pack_prefix}{execution.serial:06}-{self._token}.warc.gz"
                location = BodyLocation(key, sizes[key], len(result.warc_record))
                packs[key].append(result.warc_record)
                sizes[key] += location.length
                owners[key], added[result.body_key] = execution, location
            result.page.body = location
        with ThreadPoolExecutor(_UPLOADS_AT_ONCE) as pool:
            list(pool.map(lambda key: store.put(key, b"".join(packs[key])), packs))
        stored = [StoredPack(k, e.crawler.id, e.id, sizes[k]) for k, e in owners.items()]
        records.bodies.add(stored, added)


def _adopt_the_record(refused: list[Result], records: Records) -> None:
    """Where this execution has written a page before, its row must say what that write said."""
    recorded = records.pages.find([(result.crawler, result.page.row.url) for result in refused])
    for result in refused:
        page = recorded.get((result.crawler, result.page.row.url))
        if page and page.serial == result.execution.serial:
            mine = result.page.row
            result.page = page.reached(mine.depth, mine.found_on)
            result.replayed = True
