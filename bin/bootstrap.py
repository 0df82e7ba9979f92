"""Makes the checkout's .venv and keeps it in step with the pinned requirements.

Usage: bootstrap.py REQUIREMENTS_FILE.
"""

import fcntl
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"


def run(*command: object, advice: str) -> None:
    words = [str(word) for word in command]
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd=ROOT)
    if done.returncode:
        tail = done.stdout.decode(errors="replace").splitlines()[-15:]
        sys.exit("\n".join([*tail, f"crawlerproj: {advice}"]))


def add_the_checkout() -> None:
    """Make `.venv/bin/scrapy` find the add-on in another project too."""
    finder = (ROOT / "bin" / "checkout_finder.py").read_text()
    for packages in VENV.glob("lib/python*/site-packages"):
        (packages / "crawlerproj_checkout.py").write_text(finder)
        (packages / "crawlerproj_checkout.pth").write_text("import crawlerproj_checkout\n")
    (VENV / "checkout_finder.py").write_text(finder)


def main(name: str) -> None:
    wanted, stamp = (ROOT / name).read_text(), VENV / name
    with (ROOT / ".venv.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
            add_the_checkout()
            return
        print(f"Installing the Python packages of {name} into {VENV} (once).", file=sys.stderr)
        if not (PYTHON.exists() and (VENV / "bin" / "pip").exists()):
            advice = "could not make .venv. On Debian and Ubuntu: apt install python3-venv"
            run(sys.executable, "-m", "venv", "--clear", VENV, advice=advice)
        advice = "pip failed. Check the network and the disk, and run this again."
        run(PYTHON, "-m", "pip", "install", "--quiet", "--requirement", name, advice=advice)
        add_the_checkout()
        stamp.write_text(wanted)


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"crawlerproj: could not set up {VENV}: {error}")
