"""Connects to Redis, and checks that it can hold a frontier."""

import logging
from typing import Any

from redis import Redis
from redis import asyncio as aioredis
from redis.asyncio.retry import Retry as AsyncRetry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError
from redis.retry import Retry

from crawlerproj.core.model.errors import BadInput, Store, Unavailable, without_secrets
from crawlerproj.core.model.redis_address import RedisAddress
from crawlerproj.stores.frontier.redis_frontier import Frontier
from crawlerproj.stores.frontier.sentinel import SentinelUrl, names_sentinels

logger = logging.getLogger(__name__)
_OPTIONS: dict[str, Any] = {"socket_connect_timeout": 3, "socket_timeout": 4, "protocol": 2}


class AnyRedis(Redis):
    """redis-py's client, which also takes the URL of Sentinels."""

    @classmethod
    def from_url(cls, url: str, **options: Any) -> Redis:
        if names_sentinels(url):
            return SentinelUrl.parse(url, options).client()
        return Redis.from_url(url, **options)


def open_redis(address: RedisAddress) -> Redis:
    return AnyRedis.from_url(address.url, **_OPTIONS | address.params)


def open_frontier(address: RedisAddress) -> Frontier:
    # Commands are never retried: the first try may have taken tasks that only its lost reply named.
    options: dict[str, Any] = _OPTIONS | address.params | {"retry": AsyncRetry(NoBackoff(), 0)}
    if names_sentinels(address.url):
        return Frontier(SentinelUrl.parse(address.url, options).async_client())
    return Frontier(aioredis.Redis.from_url(address.url, **options))


def check_redis(address: RedisAddress) -> None:
    url, options = address.url, _OPTIONS | address.params | {"retry": Retry(NoBackoff(), 0)}
    try:
        with AnyRedis.from_url(url, **options) as redis:
            info: Any = redis.info()
    except TypeError as error:
        name = str(error).rpartition("keyword argument ")[2]
        raise BadInput(f"REDIS_URL or REDIS_PARAMS has an unknown argument: {name}") from error
    except ValueError as error:
        raise BadInput(
            "REDIS_URL is not a Redis URL such as redis://:password@host:6379/0"
        ) from error
    except (RedisError, OSError) as error:
        raise Unavailable(
            without_secrets(f"cannot use Redis at {url} (REDIS_URL): {error}"), Store.REDIS
        ) from error
    if info.get("redis_mode", info.get("server_mode")) == "sentinel":
        raise BadInput(
            "REDIS_URL names a Sentinel: write it as redis+sentinel://host:26379/PRIMARY_NAME"
        )
    version = str(info.get("redis_version", "0"))
    if int(version.partition(".")[0]) < 7 or info.get("cluster_enabled"):
        raise Unavailable(
            f"REDIS_URL must name a single Redis 7 or later, not a cluster; this is {version}",
            Store.REDIS,
        )
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        logger.warning("Redis (REDIS_URL) may evict queued tasks: set maxmemory-policy noeviction")
