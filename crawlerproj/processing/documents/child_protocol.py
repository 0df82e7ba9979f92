"""Defines the messages between the reader and its child process, each one line of JSON."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Self

from crawlerproj.core.model.entity import JSON

READY = b"ready\n"

_FAMILIES = (
    "application/vnd.oasis.opendocument.",
    "application/vnd.openxmlformats-officedocument.",
    "image/",
)
_TYPES = frozenset(
    {
        "application/msword",
        "application/pdf",
        "application/rtf",
        "application/vnd.ms-excel",
        "application/vnd.ms-powerpoint",
        "application/x-rtf",
        "text/rtf",
    }
)


def can_read(media_type: str) -> bool:
    return media_type in _TYPES or media_type.startswith(_FAMILIES)


class Reason(StrEnum):
    BROKEN = "broken"
    ENCRYPTED = "encrypted"
    NEEDS_OCR = "needs_ocr"
    TIMEOUT = "timeout"
    TOO_LARGE = "too_large"
    TRUNCATED = "truncated"
    UNSUPPORTED = "unsupported"


@dataclass(frozen=True)
class Problem:
    reason: Reason
    detail: str


@dataclass(frozen=True)
class Document:
    """Holds what was read from a file. If `problem` is set, the rest is partial or empty."""

    title: str | None = None
    text: str = ""
    facts: dict[str, JSON] = field(default_factory=dict)
    problem: Problem | None = None

    @classmethod
    def failed(cls, reason: Reason, detail: str) -> Self:
        return cls(problem=Problem(reason, detail))

    @classmethod
    def from_line(cls, line: bytes) -> Self:
        fields = json.loads(line)
        if problem := fields["problem"]:
            problem = Problem(Reason(problem["reason"]), problem["detail"])
        return cls(fields["title"], fields["text"], fields["facts"], problem)

    def as_line(self) -> bytes:
        return json.dumps(asdict(self), ensure_ascii=False).encode() + b"\n"


@dataclass(frozen=True)
class Limits:
    seconds: float
    memory_bytes: int
    ocr: bool
    ocr_languages: str

    def out_of_memory(self) -> Problem:
        detail = f"Reading needs more than {self.memory_bytes >> 20} MiB of memory."
        return Problem(Reason.TOO_LARGE, detail)


@dataclass(frozen=True)
class Request:
    """Announces a file to the child. The file's `size` bytes follow this line."""

    media_type: str
    size: int

    def as_line(self) -> bytes:
        return json.dumps(asdict(self)).encode() + b"\n"
