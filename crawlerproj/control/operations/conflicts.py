"""Errors that the API maps to distinct HTTP statuses."""

from collections.abc import Iterator
from contextlib import contextmanager

from crawlerproj.core.model.errors import BadInput, CrawlerprojError


class Conflict(CrawlerprojError):
    """The state of a crawler or page forbids the operation.

    The message reveals nothing about the servers.
    """


class Outdated(CrawlerprojError):
    """What the caller read has changed or gone since."""


class OverCap(CrawlerprojError):
    pass


class AlreadyExists(CrawlerprojError):
    pass


class BadField(BadInput):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field


@contextmanager
def errors_in_field(field: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadField(field, str(error).removeprefix(f"{field}: ")) from None
