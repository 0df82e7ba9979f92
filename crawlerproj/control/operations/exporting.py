"""Exports a crawler's current pages, entities or items as a stream of bytes."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

from crawlerproj.control.operations.entity_filters import EntityFilter
from crawlerproj.control.operations.entity_sheets import (
    MOST_FIELD_COLUMNS,
    entities_as_csv,
    entities_as_xlsx,
)
from crawlerproj.control.operations.knowledge import entity_as_json
from crawlerproj.control.operations.spider_items import ItemSelection, fields_of
from crawlerproj.control.operations.spreadsheets import as_csv, as_xlsx
from crawlerproj.core.extract.chunks import chunks_of
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import BadInput, CrawlerprojError
from crawlerproj.core.model.execution import iso
from crawlerproj.core.model.page import Extraction, Page
from crawlerproj.core.policy.content_signals import Use
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.pack_reader import records_at
from crawlerproj.stores.records.warc import body_of, is_capture_of, response_record

PAGE_FORMATS = ("jsonl", "csv", "xlsx", "warc")
ENTITY_FORMATS = ("jsonl", "csv", "xlsx", "jsonld")
ITEM_FORMATS = ("jsonl", "csv", "xlsx")
_PAGE_COLUMNS = "url title description language content_type size hash stored_at text".split()  # noqa: SIM905
_BATCH_BYTES = 32_000_000


def export_pages(
    backends: Backends, crawler: Crawler, format: str, *, markdown: bool = False
) -> Iterator[bytes]:
    if format not in PAGE_FORMATS:
        raise BadInput(
            f"pages are exported as {', '.join(PAGE_FORMATS)}; {format} needs --entities"
        )
    if format == "warc":
        return _warc(backends, crawler)
    rows = page_objects(backends, crawler, markdown=markdown)
    columns = [*_PAGE_COLUMNS, *["markdown"] * markdown]
    return _json_lines(rows) if format == "jsonl" else _table(format, "Pages", columns, rows)


def export_entities(
    backends: Backends, crawler: Crawler, format: str, wanted: EntityFilter
) -> Iterator[bytes]:
    if format not in ENTITY_FORMATS:
        raise BadInput(f"entities are exported as {', '.join(ENTITY_FORMATS)}, not {format}")
    if format == "csv":
        return entities_as_csv(backends, crawler, wanted)
    if format == "xlsx":
        return entities_as_xlsx(backends, crawler, wanted)
    found = wanted.read(backends, crawler)
    if format == "jsonl":
        return _json_lines(map(entity_as_json, found))
    from crawlerproj.processing.connectors import as_json_ld

    return _json_ld(map(as_json_ld, found))


def export_items(backends: Backends, selection: ItemSelection, format: str) -> Iterator[bytes]:
    if format not in ITEM_FORMATS:
        raise BadInput(f"items are exported as {', '.join(ITEM_FORMATS)}, not {format}")
    if format == "jsonl":
        return _json_lines(item.as_json() for item in selection.read(backends))
    names: dict[str, object] = {}
    for item in selection.read(backends):
        names |= dict.fromkeys(fields_of(item))
        if len(names) > MOST_FIELD_COLUMNS:
            raise BadInput(f"the items have over {MOST_FIELD_COLUMNS} different fields: use jsonl")
    source = "url"
    while source in names:  # The spider's own fields keep their names.
        source = f"page_{source}"
    rows = (fields_of(item) | {source: item.url} for item in selection.read(backends))
    return _table(format, "Items", [source, *names], rows)


def export_chunks(backends: Backends, crawler: Crawler, format: str) -> Iterator[bytes]:
    if format != "jsonl":
        raise BadInput(f"chunks are exported as jsonl, not {format}")
    return _json_lines(chunk_objects(backends, crawler))


def chunk_objects(backends: Backends, crawler: Crawler) -> Iterator[dict[str, object]]:
    """Yield the chunks of the pages that have been read, and that assistants may be given."""
    permission = backends.records.signals.permission(crawler.id, Use.AI_INPUT)
    for pages in _batches(backends, crawler):
        urls = [page.row.url for page in pages if permission.allows(page.row.url)]
        extractions = backends.records.texts.find(crawler.id, urls)
        for url in urls:
            if (extraction := extractions.get(url)) and not extraction.is_hidden:
                for chunk in chunks_of(url, extraction.text, extraction.headings):
                    yield chunk.as_json()


def page_objects(
    backends: Backends, crawler: Crawler, *, markdown: bool = False
) -> Iterator[dict[str, object]]:
    """Yield each page once, as a JSON object. Its `text` is None until the processor reads it."""
    for pages in _batches(backends, crawler):
        urls = [page.row.url for page in pages]
        extractions = backends.records.texts.find(crawler.id, urls)
        templates = backends.records.site_blocks.templates(crawler.id, urls) if markdown else {}
        records = _records(backends, pages) if markdown else {}
        for page in pages:
            url, content = page.row.url, page.content
            assert content and content.stored_at
            extraction = extractions.get(url) or Extraction()
            if extraction.is_hidden:
                continue
            row: dict[str, object] = {
                "url": url,
                "title": content.title or extraction.title,
                "description": content.description,
                "language": content.language,
                "content_type": content.content_type,
                "size": content.size,
                "hash": content.hash,
                "stored_at": iso(content.stored_at),
                "text": extraction.text if url in extractions else None,
                "facts": extraction.facts,
                "problems": [{"reason": r, "detail": d} for r, d in extraction.problems],
            }
            if markdown:
                from crawlerproj.processing.page_reader import markdown_of

                body = body_of(records[url])
                row["markdown"] = markdown_of(url, content, body, crawler.options, templates[url])
            yield row


def _batches(backends: Backends, crawler: Crawler) -> Iterator[list[Page]]:
    batch: list[Page] = []
    size = 0
    for page in backends.records.pages.stored(crawler.id):
        batch.append(page)
        size += page.content.size if page.content else 0
        if len(batch) == 500 or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _records(backends: Backends, pages: Sequence[Page]) -> dict[str, bytes]:
    wanted = [(page, page.body) for page in pages if page.body]
    stored, records = records_at(backends.store, [location for _, location in wanted]), {}
    for page, location in wanted:
        try:
            records[page.row.url] = _own_record(page, stored.get(location, b""))
        except ValueError:
            raise CrawlerprojError(
                f"the pack {location.pack} (CONTENT_STORE) is missing or damaged"
            ) from None
    return records


def _own_record(page: Page, record: bytes) -> bytes:
    """Return a WARC record with this page's own URL and date.

    Equal bodies are stored once, so the stored record may be another capture, with another date and
    other headers.
    """
    url, content = page.row.url, page.content
    assert content and content.stored_at
    if is_capture_of(record, url, content.stored_at):
        return record
    content_type = content.content_type + (
        f"; charset={content.charset}" if content.charset else ""
    )
    headers = [(b"Content-Type", content_type.encode())]
    return response_record(url, content.stored_at, 200, headers, body_of(record), content.hash)


def _warc(backends: Backends, crawler: Crawler) -> Iterator[bytes]:
    for pages in _batches(backends, crawler):
        yield from _records(backends, pages).values()


def _table(
    format: str, name: str, columns: Sequence[str], rows: Iterable[Mapping[str, object]]
) -> Iterator[bytes]:
    if format == "csv":
        return as_csv(columns, rows)
    return as_xlsx({name: columns}, ((name, row) for row in rows))


def _json_lines(rows: Iterable[Mapping[str, object]]) -> Iterator[bytes]:
    return (json.dumps(row).encode() + b"\n" for row in rows)


def _json_ld(nodes: Iterable[Mapping[str, object]]) -> Iterator[bytes]:
    yield b'{"@context": "https://schema.org", "@graph": ['
    for position, node in enumerate(nodes):
        # Escaping < lets the file be pasted into a script tag.
        yield (b",\n" if position else b"\n") + json.dumps(node).replace("<", "\\u003c").encode()
    yield b"\n]}\n"
