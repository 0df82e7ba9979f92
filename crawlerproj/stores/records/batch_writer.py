"""Writes a batch of results in a crash-safe order: items, packs, pages and then rows."""

import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b

from crawlerproj.core.model.errors import Unavailable, WriteRefused
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.item import ItemBatch
from crawlerproj.core.model.outcome import Error, Outcome, Reason
from crawlerproj.core.model.page import BodyLocation, Page, RequestRow
from crawlerproj.core.policy.refused_writes import write_around_refusals
from crawlerproj.stores.records.body_index import CrawlerHash, StoredPack
from crawlerproj.stores.records.content_store import ContentStore
from crawlerproj.stores.records.executions import LONGEST_WRITE
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.pack_names import pack_key

_UPLOADS_AT_ONCE = 8


@dataclass(slots=True)
class Result:
    execution: Execution
    page: Page
    known: Page | None  # What was recorded of the URL before.
    # It is set when `page` has new content to store. A large record is made only when needed.
    warc_record: bytes | Callable[[], bytes] | None = None
    replayed: bool = False  # True if `page` is recorded already, so only its row may be missing.
    items: ItemBatch | None = None

    @property
    def crawler(self) -> str:
        return self.execution.crawler.id

    @property
    def has_page(self) -> bool:
        """Tell whether the URL's page is written. A spider's request may leave only its row."""
        only_a_row = isinstance(self.page.row, RequestRow) and self.page.content is None
        return not (self.replayed or only_a_row)

    @property
    def body_key(self) -> CrawlerHash:
        assert self.page.content is not None
        return self.crawler, self.page.content.hash


class Batch:
    """Results that are stored together.

    `write` may be repeated after any failure, and then writes the same objects again.
    """

    def __init__(self, results: Sequence[Result]) -> None:
        self._results = results
        self._token = secrets.token_hex(8)
        self._started_at = 0.0

    def write(self, records: Records, store: ContentStore) -> None:
        """Record every result. A result that a store refuses for good is recorded as a failure."""
        self._started_at = time.time()  # This clock goes on while the machine sleeps.
        alive = records.executions.taking_results({result.execution.id for result in self._results})
        write_around_refusals(
            [result for result in self._results if result.execution.id in alive],
            partial(self._write, records=records, store=store),
            partial(_record_refusal, records=records),
        )

    def _write(self, results: Sequence[Result], records: Records, store: ContentStore) -> None:
        _write_items(results, records)
        if with_bodies := [result for result in results if result.warc_record]:
            self._store_bodies(with_bodies, records, store)
        self._check_in_time()
        _write_pages([result for result in results if result.has_page], records)
        records.rows.write([(result.execution.id, result.page) for result in results])

    def _store_bodies(self, results: list[Result], records: Records, store: ContentStore) -> None:
        known = records.bodies.find({result.body_key for result in results})
        added: dict[CrawlerHash, BodyLocation] = {}
        packs: defaultdict[str, list[bytes]] = defaultdict(list)
        sizes: defaultdict[str, int] = defaultdict(int)
        owners: dict[str, Execution] = {}
        database = records.bodies.database_tag
        token = self._token_for(r.body_key for r in results if r.body_key not in known)
        for result in results:
            assert result.warc_record is not None
            location = known.get(result.body_key) or added.get(result.body_key)
            if location is None:
                if callable(result.warc_record):
                    result.warc_record = result.warc_record()
                execution = result.execution
                key = pack_key(execution.crawler, execution.serial, token, database)
                location = BodyLocation(key, sizes[key], len(result.warc_record))
                packs[key].append(result.warc_record)
                sizes[key] += location.length
                owners[key], added[result.body_key] = execution, location
            result.page.body = location
        with ThreadPoolExecutor(_UPLOADS_AT_ONCE) as pool:
            list(pool.map(lambda key: store.put(key, b"".join(packs[key])), packs))
        stored = [StoredPack(k, e.crawler.id, e.id, sizes[k]) for k, e in owners.items()]
        self._check_in_time()
        records.bodies.add(stored, added)
        for result in results:
            result.warc_record = None

    def _check_in_time(self) -> None:
        """Have a writer that was frozen start again, since its packs may have been collected."""
        if time.time() - self._started_at > LONGEST_WRITE.total_seconds():
            raise Unavailable("storing a batch was held up for over an hour")

    def _token_for(self, bodies: Iterable[CrawlerHash]) -> str:
        """Derive a pack name from its bodies, so a retry of part of a batch overwrites no other."""
        return blake2b(repr([self._token, *bodies]).encode(), digest_size=8).hexdigest()


def _write_items(results: Sequence[Result], records: Records) -> None:
    batches = [(result.execution, result.items) for result in results if result.items]
    records.items.write(batches)
    # One process runs one spider, so these pages are all of the same execution.
    if changed := [r for r in results if r.items and r.warc_record and r.known and r.items.page]:
        urls, serial = [result.page.row.url for result in changed], changed[0].execution.serial
        records.items.forget_pages(changed[0].crawler, urls, before=serial)


def _write_pages(results: list[Result], records: Records) -> None:
    superseded = records.pages.write(
        [(result.crawler, result.page) for result in results],
        likely_new=[result.known is None for result in results],
    )
    _adopt_stored_pages([results[position] for position in superseded], records)


def _record_refusal(result: Result, refusal: WriteRefused, records: Records) -> None:
    """Replace the result by a bare failure, which leaves any stored version as it is."""
    page = result.page
    row = replace(
        page.row,
        outcome=Outcome.FAILED,
        reason=Reason.UNSTORABLE,
        error=Error.PERMANENT,
        detail=str(refusal),
        redirects_to=None,
        title=None,
        content_type=None,
        hash=None,
        warning=None,
    )
    result.page, result.warc_record = Page(page.serial, row, page.second_visit), None
    with suppress(WriteRefused):  # The row is enough for the execution to end.
        if result.has_page:
            records.pages.write([(result.crawler, result.page)], likely_new=[False])
    try:
        records.rows.write([(result.execution.id, result.page)])
    except WriteRefused:
        # A store that refuses even this row is out of order, so the write is retried until the
        # execution is cancelled.
        execution = records.executions.get(result.execution.id)
        if execution and not execution.state.ended:
            raise


def _adopt_stored_pages(superseded: list[Result], records: Records) -> None:
    """Adopt the stored page where this execution has written it before, so the row matches it."""
    recorded = records.pages.find([(result.crawler, result.page.row.url) for result in superseded])
    for result in superseded:
        page = recorded.get((result.crawler, result.page.row.url))
        if (
            page
            and page.serial == result.execution.serial
            and not isinstance(result.page.row, RequestRow)
        ):
            mine = result.page.row
            result.page = page.reached(mine.depth, mine.found_on)
            result.replayed = True
