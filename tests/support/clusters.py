"""Redis with Sentinels, a MongoDB replica set and a sharded MongoDB, set to fail over quickly."""

import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field

from pymongo import MongoClient
from pymongo.errors import PyMongoError
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from crawlerproj.stores.local.local_servers import LocalMongo, LocalRedis
from crawlerproj.stores.local.programs import find_or_install
from tests.support.servers import free_port, wait_until

PASSWORD, SENTINEL_PASSWORD, PRIMARY_NAME = "p@ss/word", "watchword", "frontier"


@dataclass
class Place:
    """Where a server runs. `prefix` goes before its command."""

    host: str = "127.0.0.1"
    prefix: list = field(default_factory=list)


def on_loopback(name):
    return Place()


class Server:
    def __init__(self, folder, place):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.place = folder, place
        self.name, self.host, self.port = folder.name, place.host, free_port()
        self.address = f"{self.host}:{self.port}"
        self.command, self.process = [], None

    def start(self):
        with (self.folder.parent / f"{self.name}.log").open("ab") as log:
            command = [*self.place.prefix, *self.command]
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class RedisServer(Server):
    def __init__(self, folder, place, lines, *, is_sentinel=False, tls=None):
        super().__init__(folder, place)
        password = SENTINEL_PASSWORD if is_sentinel else PASSWORD
        own = [f"bind {self.host}", f"requirepass {password}", f"port {0 if tls else self.port}"]
        if tls:
            own += [f"tls-port {self.port}", "tls-replication yes", "tls-auth-clients no"]
            own += [f"tls-{name}-file {path}" for name, path in tls.items()]
        (folder / "redis.conf").write_text("\n".join([*own, *lines, ""]))
        self.command = [find_or_install(LocalRedis.program), folder / "redis.conf"]
        self.command += ["--sentinel"] * is_sentinel
        self.client = Redis(
            self.host,
            self.port,
            password=password,
            socket_timeout=0.5,
            socket_connect_timeout=0.5,
            retry=Retry(NoBackoff(), 0),
            decode_responses=True,
            protocol=2,
            **({"ssl": True, "ssl_ca_certs": str(tls["ca-cert"])} if tls else {}),
        )
        self.start()

    def ask(self, *command):
        with suppress(RedisError):
            return self.client.execute_command(*command)


class SentinelGroup:
    def __init__(self, folder, *, size=3, sentinels=3, place=on_loopback, tls=None):
        lines = [f"masterauth {PASSWORD}", "appendonly yes", 'save ""']
        lines += ["repl-diskless-sync-delay 0", "repl-timeout 12"]
        self.servers, self.sentinels = [], []
        for name in (f"redis-{n}" for n in range(size)):
            follows = [f"replicaof {first.host} {first.port}" for first in self.servers[:1]]
            self.servers.append(RedisServer(folder / name, place(name), lines + follows, tls=tls))
        first = self.servers[0]
        wait_until(lambda: self._replicas_follow(first), "the replicas follow")
        lines = [
            f"sentinel monitor {PRIMARY_NAME} {first.host} {first.port} {sentinels // 2 + 1}",
            f"sentinel auth-pass {PRIMARY_NAME} {PASSWORD}",
            f"sentinel down-after-milliseconds {PRIMARY_NAME} 1000",
            f"sentinel failover-timeout {PRIMARY_NAME} 2000",
            f"sentinel parallel-syncs {PRIMARY_NAME} 2",
        ]
        for name in (f"sentinel-{n}" for n in range(sentinels)):
            self.sentinels.append(
                RedisServer(folder / name, place(name), lines, is_sentinel=True, tls=tls)
            )
        wait_until(self.is_settled, "the Sentinels know each other and the replicas")
        hosts = ",".join(sentinel.address for sentinel in self.sentinels)
        self.url = (
            f"redis{'s' * bool(tls)}+sentinel://:p%40ss%2Fword@{hosts}/{PRIMARY_NAME}/3"
            f"?sentinel_password={SENTINEL_PASSWORD}"
        )

    def primary(self):
        """The server that most Sentinels name, or None."""
        named = [(self._state(sentinel) or {}).get("port") for sentinel in self.sentinels]
        return next((s for s in self.servers if 2 * named.count(s.port) > len(named)), None)

    def is_settled(self):
        states = [self._state(sentinel) for sentinel in self.sentinels]
        wanted = "master", len(self.servers) - 1, len(self.sentinels) - 1
        return (
            all(
                s and (s["flags"], s["num-slaves"], s["num-other-sentinels"]) == wanted
                for s in states
            )
            and (primary := self.primary())
            and self._replicas_follow(primary)
        )

    def fail_over(self):
        """Have a replica promoted, while the old primary goes on taking writes."""
        for sentinel in self.sentinels:
            with suppress(RedisError):
                return sentinel.client.sentinel_failover(PRIMARY_NAME)
        return False

    def stop(self):
        for server in (*self.sentinels, *self.servers):
            server.client.close()
            server.kill()

    def _state(self, sentinel):
        with suppress(RedisError):
            return sentinel.client.sentinel_master(PRIMARY_NAME, return_responses=True)

    def _replicas_follow(self, primary):
        states = (s.ask("INFO", "replication") or {} for s in self.servers if s is not primary)
        return all(
            (s.get("master_port"), s.get("master_link_status")) == (primary.port, "up")
            for s in states
        )


class Mongod(Server):
    def __init__(self, folder, place, *options):
        super().__init__(folder, place)
        self.command = [
            find_or_install(LocalMongo.program),
            *("--dbpath", folder, "--bind_ip", self.host, "--port", str(self.port)),
            *("--nounixsocket", "--quiet", "--wiredTigerCacheSizeGB", "0.25", "--oplogSize", "100"),
            *("--setParameter", "diagnosticDataCollectionEnabled=false", *options),
            # With little history and frequent checkpoints, restarts and rollbacks are quick.
            *("--setParameter", "minSnapshotHistoryWindowInSeconds=5", "--syncdelay", "10"),
        ]
        self.start()

    def ask(self, command):
        timeouts = dict.fromkeys(("serverSelectionTimeoutMS", "connectTimeoutMS"), 500)
        with (
            suppress(PyMongoError),
            MongoClient(
                self.address, directConnection=True, socketTimeoutMS=5000, **timeouts
            ) as to,
        ):
            return to.admin.command(command)


class ReplicaSet:
    def __init__(self, folder, *, name="mongo", size=3, place=on_loopback, role=None):
        options = ["--replSet", name, *([f"--{role}"] if role else [])]
        names = [f"{name}-{n}" for n in range(size)]
        self.servers = [Mongod(folder / each, place(each), *options) for each in names]
        self.hosts = ",".join(server.address for server in self.servers)
        self.uri = f"mongodb://{self.hosts}/crawlerproj?replicaSet={name}"
        config = {
            "_id": name,
            "members": [{"_id": n, "host": s.address} for n, s in enumerate(self.servers)],
            "settings": {"electionTimeoutMillis": 1500, "heartbeatIntervalMillis": 500},
        }
        for server in self.servers:
            wait_until(lambda server=server: server.ask("ping"), "mongod answers", 120)
        self.servers[0].ask({"replSetInitiate": config})
        wait_until(self.is_settled, "a primary is elected", 120)

    def primary(self):
        """The writable server of the latest election, or None."""
        said = {server: server.ask("hello") or {} for server in self.servers}
        writable = (server for server in said if said[server].get("isWritablePrimary"))
        return max(writable, key=lambda server: said[server]["electionId"], default=None)

    def is_settled(self):
        said = [server.ask("hello") or {} for server in self.servers]
        primaries = sum(each.get("isWritablePrimary", 0) for each in said)
        return (primaries, sum(each.get("secondary", 0) for each in said)) == (1, len(said) - 1)

    def stop(self):
        for server in self.servers:
            server.kill()
