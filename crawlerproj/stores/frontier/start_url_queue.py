"""The Redis list, set or sorted set into which scrapy-redis's producers push their messages."""

import hashlib
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from importlib.resources import files

from redis import RedisError

from crawlerproj.core.model.errors import Store, Unavailable, without_secrets
from crawlerproj.core.model.redis_address import RedisAddress
from crawlerproj.stores.frontier.redis_connection import open_redis

_MOST_COUNTS = 100_000
_MOST_REJECTED = 10_000


class Form(StrEnum):
    LIST = "list"
    SET = "set"
    SORTED_SET = "zset"


@dataclass(frozen=True, slots=True)
class Message:
    text: bytes = field(repr=False)
    series: str
    digest: str
    ordinal: int  # It numbers the messages of one series that have this text.

    @property
    def id(self) -> str:
        """Return an id that survives a failover, and differs when the text is pushed again."""
        name = f"{self.series} {self.digest} {self.ordinal}"
        return hashlib.sha256(name.encode()).hexdigest()[:32]


class StartUrlQueue:
    """Every call blocks, and raises Unavailable when Redis fails."""

    def __init__(self, address: RedisAddress, key: str, form: Form) -> None:
        self.key = key
        self.rejected_key = f"{key}:rejected"
        self._removals_key = f"crawlerproj:removed-messages:{key}"
        self._form = form
        self._redis = open_redis(address)
        folder = files("crawlerproj.stores.frontier") / "lua"
        self._peek = self._redis.register_script((folder / "peek_messages.lua").read_text())
        self._remove = self._redis.register_script((folder / "remove_messages.lua").read_text())

    def length(self) -> int:
        command = {Form.LIST: "LLEN", Form.SET: "SCARD", Form.SORTED_SET: "ZCARD"}[self._form]
        with self._reporting():
            return int(self._redis.execute_command(command, self.key))  # type: ignore[no-untyped-call]

    def peek(self, most: int) -> list[Message]:
        with self._reporting():
            series, *found = self._peek(
                [self.key, self._removals_key],
                [self._form.value, most, secrets.token_hex(16), _MOST_COUNTS],
            )
        return [Message(text, series.decode(), digest.decode(), n) for text, digest, n in found]

    def remove(self, messages: Sequence[Message], rejections: Mapping[Message, str]) -> None:
        """Remove each message once, and add its entry in `rejections` to the rejected list."""
        arguments: list[bytes | str | int] = [self._form.value, _MOST_REJECTED]
        for message in messages:
            arguments += [message.series, message.text, message.ordinal]
            arguments.append(rejections.get(message, ""))
        with self._reporting():
            self._remove([self.key, self._removals_key, self.rejected_key], arguments)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except RedisError as error:
            # After a failover, open connections would stay with the old primary.
            self._redis.connection_pool.disconnect(inuse_connections=False)
            cause = without_secrets(str(error))
            if "WRONGTYPE" in cause:
                cause = "its type does not match REDIS_START_URLS_AS_SET and _AS_ZSET"
            message = f"cannot read {self.key} in Redis (REDIS_URL): {cause}"
            raise Unavailable(message, Store.REDIS) from error
