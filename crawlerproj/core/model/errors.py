"""Failures that are told to the user in a sentence, never as a traceback."""

import re
from enum import StrEnum

_CREDENTIALS = re.compile(r"(?<=://)\S{0,500}@|(?<=password=)[^&\s]*", re.IGNORECASE)
# All of it is hidden, because a password may follow a mistyped name, or contain an "&".
_REDIS_QUERY = re.compile(r"(\brediss?(?:\+sentinel)?://[^\s?]{0,2000}\?)\S+", re.IGNORECASE)


class Store(StrEnum):
    """The store or service that has failed. The values are labels of metrics."""

    REDIS = "redis"
    MONGODB = "mongodb"
    CONTENT = "content"
    HOME = "home"
    SEARCH = "search"
    AUTOSCALING = "autoscaling"
    OTHER = "other"


class CrawlerprojError(Exception):
    exit_code = 1


class BadInput(CrawlerprojError):
    exit_code = 2


class NotFound(CrawlerprojError):
    pass


class Unavailable(CrawlerprojError):
    """A server or the content store cannot be used. The message names its setting."""

    def __init__(self, message: str, store: Store = Store.OTHER) -> None:
        super().__init__(message)
        self.store = store


class WriteRefused(Unavailable):
    """A store is working, but it rejects this write and would reject it again."""


class DiskFull(Unavailable):
    """A store has no room. It works again as soon as it has."""


def without_secrets(text: str) -> str:
    """Hide the credentials of any URL in `text`."""
    text = _CREDENTIALS.sub(lambda found: "***@" if found[0].endswith("@") else "***", text)
    return _REDIS_QUERY.sub(r"\1***", text)
