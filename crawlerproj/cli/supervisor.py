"""Keeps several worker processes running."""

import json
import logging
import os
import socket
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from crawlerproj.cli import INTERRUPTED
from crawlerproj.cli.terminal import on_stop_signals
from crawlerproj.control.ec2.lifecycle_hooks import (
    LAUNCH_HOOK,
    LAUNCHING,
    TERMINATING,
    TERMINATION_HOOK,
    LifecycleHooks,
)
from crawlerproj.core.model.errors import BadInput, Unavailable
from crawlerproj.core.model.operator_settings import INHERITED_SETTINGS, Settings
from crawlerproj.stores.backends import Backends

logger = logging.getLogger(__name__)
_ASK_EC2_EVERY_S = 15
_HEALTHY_AFTER_S = 60
_LONGEST_BACKOFF_S = 30


@dataclass(slots=True)
class _Child:
    overrides: dict[str, str]
    process: subprocess.Popen[bytes] | None = None
    started_at: float = 0
    start_at: float = 0
    backoff_s: float = 0


class Supervisor:
    """Starts worker processes, and restarts those that end.

    A worker drains when its standard input closes, so none outlives a supervisor that is killed.
    """

    def __init__(
        self, command: list[str], overrides: Mapping[str, str], settings: Settings, count: int
    ) -> None:
        self._command = command
        self._settings = settings
        self._hooks = LifecycleHooks(settings)
        self._working: set[int] = set()
        self._signals = 0
        self._misconfigured = False
        self._children = [_Child(dict(overrides)) for _ in range(count)]
        if settings.metrics_port:
            for offset, child in enumerate(self._children):
                child.overrides["METRICS_PORT"] = str(settings.metrics_port + offset)

    def run(self) -> int:
        on_stop_signals(self._signalled)
        ask_at, terminating = 0.0, False
        while self._children and not (self._signals or terminating or self._misconfigured):
            self._children = [child for child in self._children if self._keep_running(child)]
            if time.monotonic() > ask_at:
                ask_at = time.monotonic() + _ASK_EC2_EVERY_S
                terminating = _tolerating(self._follow_the_group)
            time.sleep(0.1)
        if not self._drain():
            return INTERRUPTED
        if terminating:
            _tolerating(lambda: self._hooks.complete(TERMINATION_HOOK))
        return BadInput.exit_code if self._misconfigured else 0

    def _signalled(self, *_: object) -> None:
        self._signals += 1

    def _follow_the_group(self) -> bool:
        """Put a new EC2 instance in service once it is ready. Tell whether it is to terminate."""
        state = self._hooks.state()
        if state == LAUNCHING:
            # Two looks in a row keep out workers that join the fleet and then crash.
            before, self._working = self._working, set()
            self._working = self._working_pids()
            pids = [child.process and child.process.pid for child in self._children]
            if (before & self._working).issuperset(pids):
                self._hooks.complete(LAUNCH_HOOK)
                logger.info("All workers are working, so the instance is ready.")
        return state in TERMINATING

    def _working_pids(self) -> set[int]:
        """Return this machine's processes that have joined the fleet, and wait for no store."""
        overview = Backends(self._settings).with_frontier(lambda frontier: frontier.overview())
        host = socket.gethostname()
        return {w.pid for w in overview.workers if w.host == host and w.id in overview.ready}

    def _keep_running(self, child: _Child) -> bool:
        """Start or restart one worker process as needed.

        Return False once it has exited because it was idle or misconfigured.
        """
        now = time.monotonic()
        if child.process and (code := child.process.poll()) is not None:
            assert child.process.stdin is not None
            child.process.stdin.close()
            # The worker has reported a bad setting, and a new worker would fail in the same way.
            if code == BadInput.exit_code:
                self._misconfigured = True
                return False
            if code == 0 and _closes_when_idle(child.overrides):
                return False
            short_lived = now - child.started_at < _HEALTHY_AFTER_S
            child.backoff_s = (
                min(2 * child.backoff_s + 0.5, _LONGEST_BACKOFF_S) if short_lived else 0
            )
            how = f"signal {-code}" if code < 0 else f"exit code {code}"
            logger.warning("Worker %d ended with %s; starting another.", child.process.pid, how)
            child.process, child.start_at = None, now + child.backoff_s
        if child.process is None and now >= child.start_at:
            # The settings go in the environment, because every user can read a command line.
            env = os.environ | {INHERITED_SETTINGS: json.dumps(child.overrides)}
            child.process = subprocess.Popen(self._command, stdin=subprocess.PIPE, env=env)
            child.started_at = now
        return True

    def _drain(self) -> bool:
        """Let all workers drain and exit. Return False if a second signal killed them instead."""
        running = [child.process for child in self._children if child.process]
        for process in running:
            assert process.stdin is not None
            process.stdin.close()
        while running := [process for process in running if process.poll() is None]:
            if self._signals > 1:
                for process in running:
                    process.kill()
                return False
            time.sleep(0.05)
        return True


def _closes_when_idle(overrides: Mapping[str, str]) -> bool:
    name = "MAX_IDLE_TIME_BEFORE_CLOSE"
    return overrides.get(name, os.environ.get(name)) not in (None, "", "0")


def _tolerating(call: Callable[[], object]) -> bool:
    try:
        return bool(call())
    except Unavailable as error:
        logger.warning("%s", error)
        return False
