"""Refusals that the API tells apart."""

from collections.abc import Iterator
from contextlib import contextmanager

from crawlerproj.core.model.errors import BadInput, CrawlerprojError


class Conflict(CrawlerprojError):
    """The state of a crawler or a page forbids it. The message says nothing of the servers."""


class OverCap(CrawlerprojError):
    pass


class AlreadyThere(CrawlerprojError):
    pass


class BadField(BadInput):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field


@contextmanager
def blaming(field: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadField(field, str(error)) from None
