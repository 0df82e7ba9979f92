"""Starts, finds and stops one private server."""

import contextlib
import hashlib
import json
import os
import secrets
import signal
import stat
import subprocess
import time
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar

from crawlerproj.core.model.errors import Unavailable
from crawlerproj.stores.disk_space import check_folder
from crawlerproj.stores.local.programs import Program, find_or_install
from crawlerproj.stores.locks import locked, try_lock

_LONGEST_SOCKET_PATH = 90
_TIMEOUT_S = 120
# The servers outlive this process. Keeping their Popen objects avoids a ResourceWarning.
_children: list[subprocess.Popen[bytes]] = []


@dataclass(slots=True)
class Identity:
    """The password and program that a server keeps across restarts."""

    password: str
    # The program is remembered because data written by one version may not open in another.
    program: str = ""


class LocalServer(ABC):
    """A server that listens only on a password-protected unix socket in a private folder.

    The server inherits a lock on its pid file, so a reused pid is never mistaken for the server.
    """

    name: ClassVar[str]
    program: ClassVar[Program]
    room_to_start: ClassVar[int] = 1_000_000

    def __init__(self, home: Path) -> None:
        self._home = home
        self.folder = home / "servers"
        self.data = self.folder / self.name
        self.log = self.folder / f"{self.name}.log"
        self.socket = self.folder / f"{self.name}.sock"
        if len(bytes(self.socket)) > _LONGEST_SOCKET_PATH or not _is_plain(str(self.socket)):
            digest = hashlib.sha256(bytes(home)).hexdigest()[:16]
            self.socket = Path(f"/tmp/crawlerproj-{os.getuid()}-{digest}/{self.name}.sock")
        self._identity_file = self.folder / f"{self.name}.json"
        self._pid_file = self.folder / f"{self.name}.pid"
        self._ready_file = self.folder / f"{self.name}.ready"

    @abstractmethod
    def url_with(self, password: str) -> str: ...

    @abstractmethod
    def command(self, identity: Identity) -> list[str]: ...

    @abstractmethod
    def prepare(self, password: str) -> bool:
        """Set up a server that has just started. Return False if it does not answer yet."""

    def repair(self) -> bool:
        """Remove the cause of a failed start, if that is safe. Return whether to try again."""
        return False

    @property
    def url(self) -> str | None:
        identity = self._identity()
        return self.url_with(identity.password) if identity else None

    @property
    def pid(self) -> int | None:
        try:
            with self._pid_file.open() as file:
                return None if try_lock(file, shared=True) else int(file.read() or 0) or None
        except (FileNotFoundError, NotADirectoryError):
            return None

    def start(self) -> str:
        """Start the server unless it is running, and return its URL."""
        try:
            if not self._is_ready():
                self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
                check_folder(self._home, "CRAWLERPROJ_HOME", self.room_to_start)
                _make_private(self.folder)
                with locked(self.folder / f"{self.name}.lock"):
                    if not self._is_ready():
                        self._bring_up()
        except OSError as error:
            raise Unavailable(
                f"cannot run {self.program.title} under {self._home} (CRAWLERPROJ_HOME): {error}"
            ) from error
        assert self.url is not None
        return self.url

    def revive(self) -> None:
        """Restart the server if it died, but not if somebody stopped it."""
        if self._ready_file.exists() and not self.pid:
            self.start()

    def stop(self) -> None:
        if self.folder.is_dir():
            with locked(self.folder / f"{self.name}.lock"):
                self._ready_file.unlink(missing_ok=True)
                self._terminate()
                self.socket.unlink(missing_ok=True)
                if self.socket.parent != self.folder:
                    with contextlib.suppress(OSError):  # The other server may still use the folder.
                        self.socket.parent.rmdir()

    def _is_ready(self) -> bool:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return self._ready_file.read_text() == str(self.pid) and self.socket.exists()
        return False

    def _bring_up(self) -> None:
        if self._ready_file.exists() and not self.socket.exists():
            self._terminate()  # The socket file was deleted, and only a restart creates a new one.
        if (identity := self._identity()) is None:
            identity = Identity(secrets.token_hex(24))
            self._save(identity)
        if not (identity.program and Path(identity.program).exists()):
            identity.program = str(find_or_install(self.program))
        child = None if self.pid else self._spawn(identity)
        deadline = time.monotonic() + _TIMEOUT_S
        while not (self.socket.exists() and self.prepare(identity.password)):
            has_failed = child is not None and child.poll() is not None
            # Without a child, the server that was running earlier has exited meanwhile.
            if (child is None and not self.pid) or (has_failed and self.repair()):
                child = self._spawn(identity)
            elif has_failed or time.monotonic() > deadline:
                raise Unavailable(
                    f"the local {self.program.title} did not start; {self.log} says why. "
                    f"Its program is {identity.program}. "
                    f"To use a server that you run, set {self.program.setting}."
                )
            time.sleep(0.02)
        # The program is saved only after it has started, so that a home is never tied to a program
        # that cannot open its data.
        self._save(identity)
        write_private(self._ready_file, str(self.pid))

    def _spawn(self, identity: Identity) -> subprocess.Popen[bytes]:
        _make_private(self.data)
        _make_private(self.socket.parent)
        self.socket.unlink(missing_ok=True)
        if self.log.exists():
            self.log.replace(self.log.with_suffix(".old.log"))
        with self._pid_file.open("w") as pid_file, self.log.open("ab") as log:
            while not try_lock(pid_file):  # Another process is checking whether the server runs.
                time.sleep(0.01)
            child = subprocess.Popen(
                self.command(identity),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.data,
                pass_fds=[pid_file.fileno()],
                start_new_session=True,
                umask=0o077,
            )
            pid_file.write(str(child.pid))
        _children.append(child)
        return child

    def _terminate(self) -> None:
        for how in (signal.SIGTERM, signal.SIGKILL):
            deadline = time.monotonic() + _TIMEOUT_S / 2
            if pid := self.pid:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, how)
            while self.pid and time.monotonic() < deadline:
                time.sleep(0.02)

    def _save(self, identity: Identity) -> None:
        write_private(self._identity_file, json.dumps(asdict(identity)))

    def _identity(self) -> Identity | None:
        try:
            return Identity(**json.loads(self._identity_file.read_text()))
        except (FileNotFoundError, NotADirectoryError):
            return None


def write_private(path: Path, text: str) -> None:
    partial = path.with_name(f"{path.name}.partial")
    with open(partial, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _make_private(folder: Path) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid():
        raise PermissionError(f"{folder} belongs to another user")
    if stat.S_IMODE(found.st_mode) != 0o700:
        folder.chmod(0o700)


def _is_plain(path: str) -> bool:
    """Tell whether a socket path has only characters that all servers and clients accept."""
    return path.isascii() and all(c.isalnum() or c in "/._-" for c in path)
