"""Installs a conda package, in a process of its own.

Rattler's threads may still be calling Python when an install has returned. An interpreter that
shuts down then crashes, so the one that loads rattler ends without shutting down.
"""

import asyncio
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from crawlerproj.core.model.environment import python_path

_SOLVED = "solved: "


class InstallFailed(Exception):
    pass


def install(
    package: str,
    versions: str,
    channel: str,
    prefix: Path,
    downloads: Path,
    on_solved: Callable[[str, int], None],
) -> None:
    """Install the package into `prefix`, or raise InstallFailed.

    Before the download, `on_solved` receives the version and the download's size in bytes.
    """
    said = []
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, package, versions, channel, prefix, downloads],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        env=os.environ | python_path(),
    ) as child:
        for line in child.stdout or ():
            if line.startswith(_SOLVED):
                version, size = line.removeprefix(_SOLVED).split()
                on_solved(version, int(size))
            else:
                said.append(line)
        if status := child.wait():
            raise InstallFailed("".join(said) or f"the installer ended with status {status}")


async def _install(package: str, versions: str, channel: str, prefix: str, downloads: str) -> None:
    import rattler

    packages = await rattler.solve(
        [channel],
        [f"{package} {versions}"],
        gateway=rattler.Gateway(cache_dir=Path(downloads, "index")),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    version = next(found.version for found in packages if found.name.normalized == package)
    print(f"{_SOLVED}{version} {sum(found.size or 0 for found in packages)}", flush=True)
    cache = Path(downloads, "packages")
    await rattler.install(packages, prefix, cache_dir=cache, show_progress=False)


def _end_with_the_parent() -> None:
    # The parent holds the lock on the prefix, so the install must not outlive the parent.
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _main() -> None:
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    try:
        asyncio.run(_install(*sys.argv[1:]))
    except BaseException as error:  # Rattler's errors share no base class.
        print(error, flush=True)
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    _main()
