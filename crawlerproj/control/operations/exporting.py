"""Exports a crawler's current pages, entities or items as a stream of bytes."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

from crawlerproj.control.operations.knowledge import entities, entity_as_json
from crawlerproj.control.operations.spider_items import ItemSelection, fields_of
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import BadInput, CrawlerprojError
from crawlerproj.core.model.execution import iso
from crawlerproj.core.model.page import Extraction, Page
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.pack_reader import records_at
from crawlerproj.stores.records.warc import body_of, is_capture_of, response_record

PAGE_FORMATS = ("jsonl", "csv", "warc")
ENTITY_FORMATS = ("jsonl", "csv", "jsonld")
ITEM_FORMATS = ("jsonl", "csv")
_PAGE_COLUMNS = "url title description language content_type size hash stored_at text".split()  # noqa: SIM905
_MOST_FIELD_COLUMNS = 500
_LONGEST_CELL = 32_000  # Excel's limit for a cell is slightly higher.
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
    return _csv(columns, rows) if format == "csv" else _json_lines(rows)


def export_entities(
    backends: Backends, crawler: Crawler, format: str, *, type: str | None
) -> Iterator[bytes]:
    if format not in ENTITY_FORMATS:
        raise BadInput(f"entities are exported as {', '.join(ENTITY_FORMATS)}, not {format}")
    found = entities(backends, crawler, type=type)
    if format == "jsonl":
        return _json_lines(map(entity_as_json, found))
    if format == "jsonld":
        from crawlerproj.processing.connectors import as_json_ld

        return _json_ld(map(as_json_ld, found))
    own = ("id", "type", "url", "references")
    names = {
        name: None for entity in entities(backends, crawler, type=type) for name in entity.fields
    }
    if len(names) > _MOST_FIELD_COLUMNS:
        raise BadInput(
            f"the entities have {len(names):,} different fields: export one --type, or jsonl"
        )
    headings = {name: f"fields.{name}" if name in own else name for name in names}
    rows = (
        {headings.get(k, ""): v for k, v in e.fields.items()} | {k: getattr(e, k) for k in own}
        for e in found
    )
    return _csv([*own[:3], *headings.values(), own[3]], rows)


def export_items(backends: Backends, selection: ItemSelection, format: str) -> Iterator[bytes]:
    if format not in ITEM_FORMATS:
        raise BadInput(f"items are exported as {', '.join(ITEM_FORMATS)}, not {format}")
    if format == "jsonl":
        return _json_lines(item.as_json() for item in selection.read(backends))
    names: dict[str, object] = {}
    for item in selection.read(backends):
        names |= dict.fromkeys(fields_of(item))
        if len(names) > _MOST_FIELD_COLUMNS:
            raise BadInput(f"the items have over {_MOST_FIELD_COLUMNS} different fields: use jsonl")
    source = "url"
    while source in names:  # The spider's own fields keep their names.
        source = f"page_{source}"
    rows = (fields_of(item) | {source: item.url} for item in selection.read(backends))
    return _csv([source, *names], rows)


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


def _json_lines(rows: Iterable[Mapping[str, object]]) -> Iterator[bytes]:
    return (json.dumps(row).encode() + b"\n" for row in rows)


def _json_ld(nodes: Iterable[Mapping[str, object]]) -> Iterator[bytes]:
    yield b'{"@context": "https://schema.org", "@graph": ['
    for position, node in enumerate(nodes):
        # Escaping < lets the file be pasted into a script tag.
        yield (b",\n" if position else b"\n") + json.dumps(node).replace("<", "\\u003c").encode()
    yield b"\n]}\n"


def _csv(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Iterator[bytes]:
    def line(values: Iterable[object]) -> bytes:
        buffer = io.StringIO()
        csv.writer(buffer).writerow(map(_cell, values))
        return buffer.getvalue().encode(errors="replace")  # An item may hold a lone surrogate.

    yield "\ufeff".encode() + line(columns)  # Without a byte order mark, Excel misreads UTF-8.
    for row in rows:
        yield line(row.get(column) for column in columns)


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return (
            "" if value in (None, {}, []) else json.dumps(value, ensure_ascii=False)[:_LONGEST_CELL]
        )
    runs = value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
    return ("'" * runs + value)[:_LONGEST_CELL]
