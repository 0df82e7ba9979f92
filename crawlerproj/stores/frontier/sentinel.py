"""Clients for the Redis primary that Sentinels name. redis-py has no URL for those.

redis-py asks the Sentinels only when it connects. A primary that they have replaced may go on
taking writes for many seconds, so these clients also ask while they are connected.
"""

import asyncio
import math
import os
import re
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from redis import AuthenticationError, Redis, RedisError, sentinel
from redis import asyncio as aioredis
from redis.asyncio import sentinel as async_sentinel
from redis.connection import parse_url

from crawlerproj.core.model.errors import BadInput

Address = tuple[str, int]
_URL = re.compile(
    r"(?P<scheme>rediss?)\+sentinel://(?P<login>[^/?]*@)?(?P<hosts>[^/?@]+)"
    r"/(?P<name>[^/?]+)(?P<db>/\d*)?(?P<query>\?.*)?",
    re.IGNORECASE,
)
_USUAL_PORT = 26379
_FILE_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")
_TIMEOUT_S = 1
_ASK_AGAIN_S = 0.5


def names_sentinels(url: str) -> bool:
    return "sentinel" in url.partition("://")[0].lower()


@dataclass(frozen=True, slots=True, repr=False)
class SentinelUrl:
    sentinels: list[Address]
    name: str
    for_sentinels: dict[str, Any]
    for_the_primary: dict[str, Any]

    @classmethod
    def parse(cls, url: str, options: dict[str, Any]) -> Self:
        """Read the URL. As in redis-py, what it says overrides `options`."""
        try:
            if not (parts := _URL.fullmatch(url)):
                raise ValueError
            hosts = [urlsplit(f"//{host}") for host in parts["hosts"].split(",")]
            sentinels = [(host.hostname or "", host.port or _USUAL_PORT) for host in hosts]
            if not all(host for host, _ in sentinels):
                raise ValueError
            plain = "redis://{login}{db}{query}".format_map(parts.groupdict(""))
            options = options | parse_url(plain)  # type: ignore[no-untyped-call]
        except ValueError:
            raise BadInput(
                "REDIS_URL is not a Sentinel URL such as "
                "redis+sentinel://:password@host1:26379,host2:26379/mymaster/0, "
                "with the password percent-encoded"
            ) from None
        if parts["scheme"].lower() == "rediss":
            options["ssl"] = True
        for key in _FILE_OPTIONS:
            if options.get(key) and not os.access(options[key], os.R_OK):
                raise BadInput(f"cannot read the file that {key} names in REDIS_URL")
        theirs = {key: value for key, value in options.items() if key.startswith("ssl")}
        theirs |= {key: options.pop(f"sentinel_{key}", None) for key in ("username", "password")}
        theirs |= {"socket_timeout": _TIMEOUT_S, "socket_connect_timeout": _TIMEOUT_S}
        return cls(sentinels, unquote(parts["name"]), theirs | {"protocol": 2}, options)

    def client(self) -> Redis:
        manager: Any = _Sentinels(self.sentinels, sentinel_kwargs=self.for_sentinels)
        return Redis.from_pool(_Pool(self.name, manager, **self.for_the_primary))  # type: ignore[no-untyped-call]

    def async_client(self) -> aioredis.Redis:
        manager = _AsyncSentinels(self.sentinels, sentinel_kwargs=self.for_sentinels)
        return aioredis.Redis.from_pool(_AsyncPool(self.name, manager, **self.for_the_primary))  # type: ignore[no-untyped-call]


class _Sentinels(sentinel.Sentinel):
    def discover_master(self, service_name: str) -> Address:
        """Return what the first Sentinel that knows the primary says."""
        answers: list[tuple[Any, object]] = []
        found: object
        for each in list(self.sentinels):
            try:
                found = each.sentinel_get_master_addr_by_name(service_name, return_responses=True)
            except RedisError as error:
                found = error
            if isinstance(found, tuple):
                self.sentinels = sorted(self.sentinels, key=lambda other: other is not each)
                return _address(found)
            answers.append((each, found))
        raise _no_primary(service_name, answers)


class _AsyncSentinels(async_sentinel.Sentinel):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._questions: set[asyncio.Task[Any]] = set()

    async def discover_master(self, service_name: str) -> Address:
        """Return what most Sentinels say: one that is cut off still names the old primary."""
        questions = [asyncio.create_task(_ask(each, service_name)) for each in self.sentinels]
        # Slow ones are left to finish, because a cancelled command loses its connection.
        self._questions = {*questions, *(old for old in self._questions if not old.done())}
        votes = Counter[Address]()
        for question in asyncio.as_completed(questions):
            if isinstance(found := await question, tuple):
                votes[_address(found)] += 1
                if 2 * max(votes.values()) > len(questions):
                    break
        if not votes:
            answers = [question.result() for question in questions]
            raise _no_primary(service_name, list(zip(self.sentinels, answers, strict=True)))
        return votes.most_common(1)[0][0]

    async def aclose(self) -> None:
        for question in self._questions:
            question.cancel()
        await asyncio.gather(*self._questions, return_exceptions=True)
        await super().aclose()


class _Pool(sentinel.SentinelConnectionPool):
    _asked_at = -math.inf

    def get_connection(self, *arguments: Any, **options: Any) -> Any:
        if (now := time.monotonic()) > self._asked_at + _ASK_AGAIN_S:
            self.get_master_address()  # type: ignore[no-untyped-call]
            self._asked_at = now
        return super().get_connection(*arguments, **options)

    def close(self) -> None:
        super().close()
        self.sentinel_manager.close()


class _AsyncPool(async_sentinel.SentinelConnectionPool):
    _asked_at = -math.inf

    async def get_connection(self, *arguments: Any, **options: Any) -> Any:
        if (now := time.monotonic()) > self._asked_at + _ASK_AGAIN_S:
            await self.get_master_address()  # type: ignore[no-untyped-call]
            self._asked_at = now
        return await super().get_connection(*arguments, **options)  # type: ignore[no-untyped-call]

    async def aclose(self) -> None:
        await super().aclose()
        await self.sentinel_manager.aclose()


async def _ask(one: Any, name: str) -> object:
    try:
        return await one.sentinel_get_master_addr_by_name(name, return_responses=True)
    except (RedisError, OSError) as error:
        return error


def _address(found: tuple[Any, ...]) -> Address:
    return found[0].decode(), found[1]


def _no_primary(name: str, answers: list[tuple[Any, object]]) -> RedisError:
    def cause(answer: object) -> str:
        if isinstance(answer, AuthenticationError):
            return "it needs the right sentinel_password in the URL"
        return str(answer or "it watches none of that name").rstrip(".")

    causes = (
        "{host}:{port}: ".format_map(one.get_connection_kwargs()) + cause(answer)
        for one, answer in answers
    )
    return sentinel.MasterNotFoundError(
        f"no Sentinel names the primary {name} ({'; '.join(causes)})"
    )
