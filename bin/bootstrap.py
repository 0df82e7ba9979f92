"""Makes the checkout's .venv and keeps it in step with the pinned requirements.

Usage: bootstrap.py REQUIREMENTS_FILE [--prefetch]. With --prefetch, what a first crawl needs is
downloaded beside the packages.
"""

import fcntl
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))  # PYTHONSAFEPATH leaves it out.
from installer import Failed, Installer

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
# Downloading the servers needs only these, so it starts before the others are installed.
FOR_THE_SERVERS = ("platformdirs", "py-rattler", "pydantic")


def add_the_checkout() -> None:
    """Make `.venv/bin/scrapy` find the add-on in another project too."""
    finder = (ROOT / "bin" / "checkout_finder.py").read_text()
    for packages in VENV.glob("lib/python*/site-packages"):
        (packages / "crawlerproj_checkout.py").write_text(finder)
        (packages / "crawlerproj_checkout.pth").write_text("import crawlerproj_checkout\n")
    (VENV / "checkout_finder.py").write_text(finder)


@contextmanager
def prefetching(part: str) -> Iterator[None]:
    """Run a part of prefetch.py during the block, and wait for its end."""
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [PYTHON, "-P", ROOT / "bin" / "prefetch.py", part]
    # In a session of its own it gets no Ctrl-C, at which it would print a traceback.
    with subprocess.Popen(command, env=env, start_new_session=True) as child:
        try:
            yield
            child.wait()
        finally:
            child.kill()


def install(requirements: str, *, prefetch: bool) -> None:
    installer = Installer(VENV)
    if not prefetch:
        installer.install("--requirement", requirements)
        return
    installer.install("--constraint", requirements, *FOR_THE_SERVERS)
    with prefetching("servers"):
        installer.install("--requirement", requirements)
        with prefetching("model"), prefetching("bytecode"):
            pass


def main(name: str, *flags: str) -> None:
    wanted, stamp = (ROOT / name).read_text(), VENV / name
    with (ROOT / ".venv.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted):
            print(f"Installing the Python packages of {name} into {VENV} (once).", file=sys.stderr)
            install(name, prefetch="--prefetch" in flags)
            stamp.write_text(wanted)
        add_the_checkout()


if __name__ == "__main__":
    try:
        os.chdir(ROOT)
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    except Failed as failure:
        sys.exit(str(failure))
    except OSError as error:
        sys.exit(f"crawlerproj: could not set up {VENV}: {error}")
