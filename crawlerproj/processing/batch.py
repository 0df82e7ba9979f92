"""Processes one batch of a crawler's marked pages. Every write is safe to repeat."""

import time
from collections.abc import Mapping, Sequence
from functools import partial

from crawlerproj.core.model.change import Change
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import WriteRefused
from crawlerproj.core.model.outcome import Outcome, Reason
from crawlerproj.core.model.page import Extraction, Page
from crawlerproj.core.policy.refused_writes import write_around_refusals
from crawlerproj.processing.claim_keeper import Claim
from crawlerproj.processing.connectors import searchable
from crawlerproj.processing.duplicates import find_duplicates
from crawlerproj.processing.entities.occurrences import Reading, occurrences_of, readings_of
from crawlerproj.processing.page_reader import PageReader
from crawlerproj.processing.site_templates import learn_templates
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.marks import Marked
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.pack_reader import records_at
from crawlerproj.stores.records.texts import Text
from crawlerproj.stores.records.warc import body_of

_MOST_BYTES = 32_000_000
_MOST_ENTITIES = 20_000
_TIME_SLICE_S = 5  # A batch ends after this long, so that other crawlers are processed too.


def process_batch(
    backends: Backends,
    reader: PageReader | None,
    crawler: Crawler,
    marked: list[Marked],
    claim: Claim,
) -> int:
    """Process the pages that fit in one time slice, and return their size in bytes.

    With no `reader`, they fail as poison.
    """
    extractions = _read(backends, reader, crawler, _within_byte_limit(marked))
    marked, records = marked[: len(extractions)], backends.records
    to_do = {"index_behind": True, "embedded": [], "unsettled": True, "unjudged": True}
    last = records.text_numbers.issue(crawler.id, claim.holder, len(marked), **to_do)
    if last is None:
        return 0
    pages = [entry.page for entry in marked]
    duplicates = find_duplicates(records, crawler, pages, extractions)
    for page in pages:
        if page.content and (extraction := extractions[page.row.url]):
            compared = duplicates.compared.get(page.row.url)
            extraction.duplicate_of = compared.page.duplicate_of if compared else None
            extraction.notice = page.content.notice
    texts = [
        Text(url, seq, extraction, compared=duplicates.compared.get(url))
        for seq, (url, extraction) in enumerate(extractions.items(), last - len(marked) + 1)
    ]

    write = partial(_write, records, crawler, readings_of(records, crawler, marked))

    def give_up(text: Text, refusal: WriteRefused) -> None:
        problem = Extraction(problems=[(Reason.UNSTORABLE, str(refusal))])
        write([text._replace(extraction=text.extraction and problem, compared=None)])

    try:
        write_around_refusals(texts, write, give_up)
        changes = _changes(backends, crawler, marked, duplicates.mirrors)
        records.changes.append(crawler.id, changes, to_deliver=bool(crawler.options.webhook))
    finally:
        if not (kept := claim.keep()):  # We may have overwritten the next holder's work.
            records.marks.mark(crawler.id, list(extractions))
    if kept:
        learn_templates(records, crawler.id, extractions)
        records.marks.clear(crawler.id, marked)
    return sum(page.content.size for page in pages if page.content)


def _write(
    records: Records, crawler: Crawler, readings: Mapping[str, Reading], texts: Sequence[Text]
) -> None:
    before = records.entities.on_pages(crawler.id, [text.url for text in texts])
    connectors = crawler.options.connector
    after = {
        t.url: occurrences_of(t.extraction, before.get(t.url, []), readings[t.url], connectors)
        for t in texts
    }
    records.entities.replace(
        crawler.id,
        [s for each in before.values() for s in each],
        [s for each in after.values() for s in each],
    )
    indexed = {
        url: [(each.entity.id, each.entity.type, *searchable(each.entity)) for each in occurrences]
        for url, occurrences in after.items()
    }
    records.texts.write(crawler.id, [text._replace(searchable=indexed[text.url]) for text in texts])


def _within_byte_limit(marked: list[Marked]) -> list[Page]:
    pages, size = [], 0
    for entry in marked:
        pages.append(entry.page)
        if (size := size + (entry.page.content.size if entry.page.content else 0)) > _MOST_BYTES:
            break
    return pages


def _read(
    backends: Backends, reader: PageReader | None, crawler: Crawler, pages: list[Page]
) -> dict[str, Extraction | None]:
    """Return an extraction for each page that fits in the time slice, or None if it was removed."""
    wanted = {page.body for page in pages if page.body}
    if len(stored := records_at(backends.store, wanted)) < len(wanted):
        backends.check_store_is_the_same(crawler)
    templates = backends.records.site_blocks.templates(crawler.id, [p.row.url for p in pages])
    extractions: dict[str, Extraction | None] = {}
    deadline, entities = time.monotonic() + _TIME_SLICE_S, 0
    for page in pages:
        url, content = page.row.url, page.content
        if content is None or page.body is None:
            extractions[url] = None
            continue
        try:
            body = body_of(stored.get(page.body, b""))
        except ValueError:
            detail = f"its pack {page.body.pack} is missing or damaged"
            extraction = Extraction(content.title, problems=[("lost", detail)])
        else:
            if reader:
                extraction = reader.read(url, content, body, crawler.options, templates[url])
            else:
                extraction = Extraction(
                    content.title, problems=[("poison", "processors kept dying with it")]
                )
        extractions[url], entities = extraction, entities + len(extraction.entities)
        if time.monotonic() > deadline or entities > _MOST_ENTITIES:
            break
    return extractions


def _changes(
    backends: Backends, crawler: Crawler, marked: list[Marked], mirrors: set[str]
) -> list[Change]:
    """Return the feed's entries. An edit is reported for the original, not for its copies."""
    serials = {change.serial for entry in marked for change in entry.changes}
    ids = backends.records.executions.ids_of(crawler, serials)
    changes = [
        Change(ids.get(serial, ""), entry.page.row.url, outcome, digest, at)
        for entry in marked
        for serial, outcome, digest, at in entry.changes
        if not (outcome == Outcome.CHANGED and entry.page.row.url in mirrors)
    ]
    return sorted(changes, key=lambda change: change.at)
