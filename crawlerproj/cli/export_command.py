"""The `export` command."""

import gzip
import os
import sys
import zlib
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from crawlerproj.cli.context import named_crawler
from crawlerproj.cli.knowledge_commands import note_backlog
from crawlerproj.cli.terminal import amount, safe, say
from crawlerproj.control.operations.entity_filters import EntityFilter
from crawlerproj.control.operations.exporting import (
    export_chunks,
    export_entities,
    export_items,
    export_pages,
)
from crawlerproj.control.operations.spider_items import select_items
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.policy.content_signals import Use

_BY_SUFFIX = {".csv": "csv", ".xlsx": "xlsx", ".warc": "warc", ".jsonld": "jsonld"}


def export(arguments: Namespace) -> int:
    given = (arguments.output or "").lower()
    name, gzipped = given.removesuffix(".gz"), given.endswith(".gz")
    format = arguments.format or next(
        (f for s, f in _BY_SUFFIX.items() if name.endswith(s)), "jsonl"
    )
    backends, crawler = named_crawler(arguments)
    if arguments.chunks:
        if arguments.items or arguments.entities or arguments.type or arguments.markdown:
            raise BadInput("--chunks does not go with --items, --entities, --type or --markdown")
        pieces = export_chunks(backends, crawler, format)
        if note := backends.records.signals.permission(crawler.id, Use.AI_INPUT).note:
            say(note)
    elif arguments.items:
        if arguments.entities or arguments.type or arguments.markdown:
            raise BadInput("--items does not go with --entities, --type or --markdown")
        pieces = export_items(backends, select_items(backends, crawler), format)
    elif arguments.entities or arguments.type or format == "jsonld":
        pieces = export_entities(backends, crawler, format, EntityFilter(arguments.type))
    else:
        pieces = export_pages(backends, crawler, format, markdown=arguments.markdown)
    if format == "warc" and name.endswith(".warc") and not gzipped:
        pieces = map(gzip.decompress, pieces)
    elif format != "warc" and gzipped:
        pieces = _compressed(pieces)
    write_out(pieces, arguments.output, binary=format in ("warc", "xlsx"))
    if format != "warc" and not arguments.items:
        note_backlog(backends, crawler)
    return 0


def _compressed(pieces: Iterable[bytes]) -> Iterator[bytes]:
    stream = zlib.compressobj(wbits=31)
    yield from map(stream.compress, pieces)
    yield stream.flush()


def write_out(pieces: Iterable[bytes], output: str | None, *, binary: bool = False) -> None:
    """Write to standard output or to a file. A file is replaced only once the new one is whole."""
    if output in (None, "-"):
        if binary and sys.stdout.isatty():
            raise BadInput("this is binary data: name a file with -o")
        for piece in pieces:
            shown = (
                safe(piece.decode().replace("\r\n", "\n")).encode()
                if sys.stdout.isatty()
                else piece
            )
            sys.stdout.buffer.write(shown)
        return
    path = Path(output or "").resolve()
    special = path.exists() and not path.is_file()  # A pipe or device is written to directly.
    partial = (
        Path(output or "") if special else path.with_name(f".{path.name}.{os.getpid()}.partial")
    )
    try:
        with partial.open("wb") as file:
            size = sum(map(file.write, pieces))
        if not special:
            partial.replace(path)
    except OSError as error:
        raise BadInput(f"cannot write {output}: {error.strerror}") from None
    finally:
        if not special and partial.exists():
            partial.unlink()
    say(f"Wrote {amount(size)} to {output}.")
