"""Configures the private Redis and MongoDB servers."""

import logging
import time
from pathlib import Path
from urllib.parse import quote

from crawlerproj.stores.local.programs import Program
from crawlerproj.stores.local.server_process import Identity, LocalServer, write_private

logger = logging.getLogger(__name__)
_USER = "crawlerproj"
_AUTHENTICATION_FAILED = 18


class LocalRedis(LocalServer):
    name = "redis"
    program = Program("Redis", "redis-server", "redis-server", ">=7,<9", 7, "REDIS_URL")

    def url_with(self, password: str) -> str:
        return f"unix://:{password}@{self.socket}"

    def command(self, identity: Identity) -> list[str]:
        # The settings go in a file, because every user could read the password on a command line.
        config = self.folder / "redis.conf"
        lines = [
            "port 0",
            f"unixsocket {self.socket}",
            "unixsocketperm 700",
            f"requirepass {identity.password}",
            "maxmemory-policy noeviction",
            "appendonly yes",
            'save ""',
        ]
        write_private(config, "\n".join(lines) + "\n")
        return [identity.program, str(config)]

    def prepare(self, password: str) -> bool:
        # The import is late because read-only commands never need it.
        from redis import Redis, RedisError

        try:
            with Redis.from_url(self.url_with(password), socket_timeout=2) as redis:
                return bool(redis.ping())
        except RedisError:
            return False

    def repair(self) -> bool:
        """Start empty if a full disk or a power cut has damaged the append-only file."""
        files = self.data / "appendonlydir"
        if b"redis-check-aof" not in self.log.read_bytes() or not files.exists():
            return False
        kept = files.rename(files.with_name(f"damaged-{time.time_ns()}"))
        logger.warning(
            "The local Redis could not read its data, and starts empty. Crawls lose nothing. "
            "Any lists of scrapy-redis are in %s, which `redis-check-aof` can repair.",
            kept,
        )
        return True


class LocalMongo(LocalServer):
    name = "mongo"
    # The version is capped because MongoDB opens only data from its own release or the one before.
    program = Program("MongoDB", "mongod", "mongodb", ">=7,<8.1", 7, "MONGO_URI")
    room_to_start = 40_000_000

    def url_with(self, password: str) -> str:
        return f"mongodb://{_USER}:{password}@{self._address}/crawlerproj?authSource=admin"

    def command(self, identity: Identity) -> list[str]:
        return [
            identity.program,
            *("--dbpath", str(self.data)),
            *("--bind_ip", str(self.socket), "--nounixsocket", "--auth", "--quiet"),
            *("--wiredTigerCacheSizeGB", "0.5"),
            # Its journal would otherwise take 200 MB from the start.
            *("--wiredTigerEngineConfigString", "log=(file_max=16MB)"),
            *("--setParameter", "diagnosticDataCollectionEnabled=false"),
        ]

    def prepare(self, password: str) -> bool:
        from pymongo.errors import OperationFailure, PyMongoError

        try:
            try:
                self._ask(self.url_with(password), {"ping": 1})
            except OperationFailure as error:
                if error.code != _AUTHENTICATION_FAILED:
                    raise
                # MongoDB lets a local client create the first user, and nothing else.
                user = {"createUser": _USER, "pwd": password, "roles": ["root"]}
                self._ask(f"mongodb://{self._address}", user | {"writeConcern": {"j": True}})
        except PyMongoError:
            return False
        return True

    @property
    def _address(self) -> str:
        return quote(str(self.socket), safe="")

    @staticmethod
    def _ask(uri: str, command: dict[str, object]) -> None:
        from pymongo import MongoClient

        client: MongoClient[dict[str, object]] = MongoClient(uri, serverSelectionTimeoutMS=1000)
        with client:
            client.admin.command(command)


def local_servers(home: Path) -> tuple[LocalRedis, LocalMongo]:
    return LocalRedis(home), LocalMongo(home)
