"""Private machines, links and disks, made of Linux namespaces. No route leads out of them."""

import ctypes
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests.support.clusters import Place

UNSHARE = ["unshare", "--map-root-user", "--mount", "--net"]
NETWORK, SITES = "10.0.0.0/8", "10.2.0"
_INSIDE = "CRAWLERPROJ_CHAOS_SANDBOX"
_ROOM = "4g"


def is_available():
    return bool(shutil.which("ip") and shutil.which("unshare")) and not (
        subprocess.run([*UNSHARE, "true"], capture_output=True).returncode
    )


def start_again_inside():
    """Replace this process by the same command in new namespaces, unless it is in them."""
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if not os.environ.get(_INSIDE):
        if not is_available():
            sys.exit(f"This needs `ip` (iproute2), and the right to run `{' '.join(UNSHARE)}`.")
        os.environ[_INSIDE] = "1"
        os.execvp(UNSHARE[0], [*UNSHARE, *sys.orig_argv])


def _run(command, *more):
    subprocess.run([*command.split(), *more], check=True, capture_output=True)


class Network:
    """This process is the router between the machines, and has the sites' addresses."""

    def __init__(self):
        _run("mount -t tmpfs run /run")
        _run("ip link set lo up")
        _run(f"ip address add {SITES}.1/24 dev lo")
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        self.hosts = {}
        self._cuts = iter(range(1, 32_000))

    def machine(self, name):
        number = len(self.hosts) + 1
        router, host = f"10.1.{number}.1", f"10.1.{number}.2"
        self.hosts[name] = host
        _run(f"ip netns add {name}")
        _run(f"ip link add to{number} up type veth peer name eth0 netns {name}")
        _run(f"ip address add {router}/24 dev to{number}")
        for step in (
            "link set lo up",
            "link set eth0 up",
            f"address add {host}/24 dev eth0",
            f"route add {NETWORK} via {router}",
        ):
            _run(f"ip -n {name} {step}")
        return Place(host, ["nsenter", f"--net=/run/netns/{name}"])

    @contextmanager
    def dropping(self, senders, receivers):
        """Drop the packets that go one way between these machines, with no word to either."""
        rules = [
            f"priority {next(self._cuts)} from {self.hosts[a]} to {self.hosts[b]} blackhole"
            for a in senders
            for b in receivers
        ]
        self._change("add", rules)
        try:
            yield
        finally:
            self._change("delete", rules)

    @contextmanager
    def cut(self, these, those):
        with self.dropping(these, those), self.dropping(those, these):
            yield

    @staticmethod
    def _change(verb, rules):
        batch = "".join(f"rule {verb} {rule}\n" for rule in rules)
        subprocess.run(["ip", "-batch", "-"], input=batch, text=True, check=True)


def move_to(machine):
    os.setpgid(0, 0)
    with Path("/run/netns", machine).open() as namespace:
        assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0


def add_disk(folder):
    folder.mkdir(parents=True)
    _run(f"mount -t tmpfs -o size={_ROOM},mode=700 disk", folder)


def remove_disk(folder):
    _run("umount --lazy", folder)


@contextmanager
def full(folder):
    """Shrink the disk to what it holds."""
    while True:
        try:
            _run(f"mount -o remount,size={max(shutil.disk_usage(folder).used, 1)}", folder)
            break
        except subprocess.CalledProcessError:  # It has grown meanwhile.
            time.sleep(0.01)
    try:
        yield
    finally:
        _run(f"mount -o remount,size={_ROOM}", folder)
