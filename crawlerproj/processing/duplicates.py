"""Finds, for each page of a batch, the other URL that stands for it, if there is one."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.entity import SITE_TYPES, Entity
from crawlerproj.core.model.page import Extraction, Page, hash_of
from crawlerproj.core.policy.duplicates import Candidate, agrees_with_canonical, is_copy
from crawlerproj.core.policy.scope import Scope
from crawlerproj.stores.records.copies import ComparedPage
from crawlerproj.stores.records.mongo_records import Records


@dataclass(slots=True)
class Duplicates:
    compared: dict[str, ComparedPage] = field(default_factory=dict)
    # These pages were copies and still say exactly what their original does.
    mirrors: set[str] = field(default_factory=set)


def find_duplicates(
    records: Records,
    crawler: Crawler,
    pages: Sequence[Page],
    extractions: Mapping[str, Extraction | None],
) -> Duplicates:
    """Judge the batch, and requeue the other pages that it may make or unmake duplicates."""
    scope = Scope(crawler.options, ())
    batch = [
        _candidate(page, extraction, scope)
        for page in pages
        if (extraction := extractions[page.row.url]) and page.content and not page.content.notice
    ]
    known, holders = _related(records, crawler.id, batch, set(extractions))
    before = records.copies.duplicate_facts(crawler.id, list(extractions))
    found, displaced = Duplicates(), set[str]()
    for page in sorted(batch, key=lambda page: page.rank):
        rivals = [rival for key in page.keys for rival in holders[key]]
        if not scope.is_always_fetched(page.url):
            page.duplicate_of = _original_of(page, rivals, known)
        keys = []
        if page.duplicate_of is None:
            beaten = {r.url for r in rivals if page.rank < r.rank and is_copy(r, page)}
            displaced |= beaten
            # One page holds each key, so a paragraph on every page costs one comparison each.
            keys = [key for key in page.keys if all(r.url in beaten for r in holders[key])]
            holders.update({key: [page] for key in keys})
        found.compared[page.url] = ComparedPage(page, keys)
    for page in batch:
        if page.duplicate_of:
            original = _end_of(known[page.duplicate_of], known)
            page.duplicate_of = original.url
            was = before.get(page.url)
            if was and was.duplicate_of == original.url and page.digest == original.digest:
                found.mirrors.add(page.url)
    now = {url: page.duplicate_facts for url, page in found.compared.items()}
    altered = [url for url in extractions if before.get(url) != now.get(url)]
    affected = displaced | records.copies.depending_on(crawler.id, altered)
    records.marks.mark(crawler.id, list(affected - extractions.keys()))
    return found


def _related(
    records: Records, crawler: str, batch: list[Candidate], replaced: set[str]
) -> tuple[dict[str, Candidate], defaultdict[str, list[Candidate]]]:
    """Return the pages that the batch may be compared with, by URL and by the keys they hold."""
    known = {page.url: page for page in batch}
    holders: defaultdict[str, list[Candidate]] = defaultdict(list)
    for holder, keys in records.copies.holding(
        crawler, {k for p in batch for k in p.keys}, replaced
    ):
        known[holder.url] = holder
        for key in keys:
            holders[key].append(holder)
    named = {page.canonical for page in batch if page.canonical}
    for _ in range(2):  # A canonical may be a copy itself.
        known |= records.copies.find(crawler, named - known.keys() - replaced)
        named = {page.duplicate_of for page in known.values() if page.duplicate_of}
    return known, holders


def _original_of(
    page: Candidate, rivals: list[Candidate], known: Mapping[str, Candidate]
) -> str | None:
    if page.canonical and page.canonical in known:
        canonical = _end_of(known[page.canonical], known)
        stands = canonical is not page and canonical.duplicate_of is None
        if stands and agrees_with_canonical(page, canonical):
            return canonical.url
    return next((r.url for r in rivals if r.rank < page.rank and is_copy(page, r)), None)


def _end_of(page: Candidate, known: Mapping[str, Candidate]) -> Candidate:
    passed = {page.url}
    while (url := page.duplicate_of) and url in known and url not in passed:
        page = known[url]
        passed.add(page.url)
    return page


def _candidate(page: Page, extraction: Extraction, scope: Scope) -> Candidate:
    url, content = page.row.url, page.content
    assert content
    canonical = content.canonical_url and scope.identity(content.canonical_url)
    return Candidate(
        url,
        # A file's title may be only its name, which differs between copies.
        (extraction.title or "") if content.content_type in HTML_TYPES else "",
        extraction.text,
        content.hash,
        _digest_of(extraction.entities),
        canonical if canonical and canonical != url else None,
        extraction.is_list,
        is_start=page.row.depth == 0,
    )


def _digest_of(entities: Sequence[Entity]) -> str:
    """Digest what the entities say, without the addresses, which follow the page's own."""
    said = sorted(
        json.dumps([entity.type, {k: v for k, v in entity.fields.items() if not _is_a_url(v)}])
        for entity in entities
        if entity.type not in SITE_TYPES
    )
    return hash_of("".join(said).encode())[-24:] if said else ""


def _is_a_url(value: object) -> bool:
    return isinstance(value, str) and value.startswith(("http://", "https://"))
