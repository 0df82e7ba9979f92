"""Reads the XML parts of a zipped office file, with limits against zip bombs."""

import io
import zipfile
from collections.abc import Iterator

from crawlerproj.processing.documents.child_protocol import Reason
from crawlerproj.processing.documents.parsers.draft import Draft, StopParsing, encrypted
from crawlerproj.processing.documents.parsers.xml_text import Event, events_of

# Real XML shrinks to a fiftieth at best, and a bomb to a thousandth.
_MAX_RATIO = 200
_ALWAYS_ALLOWED_BYTES = 4 << 20


class Archive:
    def __init__(self, body: bytes, draft: Draft) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(body))
        self._parts = {part.filename.lower(): part for part in self._zip.infolist()}
        self._draft = draft
        self._spare_bytes = _ALWAYS_ALLOWED_BYTES
        self._budget_bytes = _ALWAYS_ALLOWED_BYTES + _MAX_RATIO * len(body)

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._parts

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def events(self, name: str) -> Iterator[Event]:
        """Yield the XML events of the named part, or nothing if the part is missing."""
        if (part := self._parts.get(name.lower())) is None:
            return
        if part.flag_bits & 1:
            raise encrypted()
        if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise StopParsing(
                Reason.UNSUPPORTED, "The file is packed in a way that Office never uses."
            )
        # `zipfile` never unpacks more than the size that a part declares.
        self._spare_bytes -= max(0, part.file_size - _MAX_RATIO * part.compress_size)
        self._budget_bytes -= part.file_size
        if min(self._spare_bytes, self._budget_bytes) < 0:
            raise StopParsing(
                Reason.TOO_LARGE, f"The file unpacks to over {_MAX_RATIO} times its size."
            )
        with self._zip.open(part) as stream:
            yield from events_of(stream, self._draft)
