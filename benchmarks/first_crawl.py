"""Wall time from a fresh clone to the end of its first crawl, beside pip's install alone.

Each run has an empty home and empty caches, default settings, and no server on PATH. It keeps
pip's configuration. The clone is of the last commit, and the site has 10 pages on loopback.
pip's time leaves out making its venv. Both sides download from the network, and take turns.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.generated_pages import title_of
from benchmarks.generated_sites import generated_sites
from benchmarks.stack import ROOT
from benchmarks.tables import print_table
from crawlerproj.core.model.operator_settings import Settings

PAGES = 10
_PLACES = ("XDG_", "CRAWLERPROJ_", "PYTHON", "HF_HOME", "HF_HUB_CACHE", "PIP_CACHE", "UV_CACHE")


def newcomer(folder):
    """Return a fresh clone, and the environment of a user who has downloaded nothing."""
    clone, home = folder / "clone", folder / "home"
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True, capture_output=True)
    home.mkdir()
    env = {
        name: value
        for name, value in os.environ.items()
        if name.lower() not in Settings.model_fields and not name.startswith(_PLACES)
    }
    config = os.environ.get("XDG_CONFIG_HOME", str(Path.home() / ".config"))
    return clone, env | {"HOME": str(home), "XDG_CONFIG_HOME": config}


def run(*command, clone, env):
    done = subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def first_crawl(folder, url):
    """Return the seconds until each part was there, by the files that it leaves."""
    clone, env = newcomer(folder)
    program, cache = clone / "bin" / "crawlerproj", folder / "home" / ".cache"
    started = time.time()
    try:
        run(program, "crawl", url, "--name", "site", clone=clone, env=env)
        ended = time.time()
        weights = next(cache.glob("huggingface/hub/*/snapshots/*/onnx/*.onnx"))
        assert url in run(program, "search", "site", title_of(0), "--json", clone=clone, env=env)
    finally:
        run(program, "services", "stop", clone=clone, env=env)
    records = clone.glob(".venv/lib/*/site-packages/*.dist-info/RECORD")
    files = {
        "uv is installed": clone / ".venv/bin/uv",
        "the packages are installed": max(records, key=lambda file: file.stat().st_ctime),
        "Redis is downloaded": cache / "crawlerproj/servers/redis-server/.complete",
        "MongoDB is downloaded": cache / "crawlerproj/servers/mongodb/.complete",
        "the model is downloaded": weights,
        "the command starts": clone / ".venv/requirements.txt",
    }
    times = {part: file.lstat().st_ctime for part, file in files.items()}
    return {part: at - started for part, at in (times | {"the crawl has ended": ended}).items()}


def pip_alone(folder):
    clone, env = newcomer(folder)
    run("python3", "-m", "venv", ".venv", clone=clone, env=env)
    started = time.monotonic()
    run(".venv/bin/pip", "install", "--quiet", "-r", "requirements.txt", clone=clone, env=env)
    return {"pip alone has ended": time.monotonic() - started}


def megabytes(folder):
    return int(subprocess.check_output(["du", "-sm", folder / "clone" / ".venv"]).split()[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs, rounds = parser.parse_args().runs, []
    if found := shutil.which("redis-server") or shutil.which("mongod"):
        parser.error(f"{found} is on PATH, so it would not be downloaded")
    with generated_sites(runs, PAGES) as sites:
        for url in sites.urls:
            with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as peers:
                rounds.append(first_crawl(Path(ours), url) | pip_alone(Path(peers)))
                sizes = megabytes(Path(ours)), megabytes(Path(peers))
        assert sum(answer.page >= 0 for answer in sites.answers()) == runs * PAGES

    picks = (statistics.median, min, max)
    print_table(
        (f"Seconds until, of {runs} runs", "median", "least", "most"),
        *(
            (part, *(f"{pick([each[part] for each in rounds]):.1f}" for pick in picks))
            for part in rounds[0]
        ),
    )
    shares = [each["the crawl has ended"] / each["pip alone has ended"] for each in rounds]
    print(f"The first crawl takes {statistics.median(shares):.2f} of pip's time.")
    print("The venv has {} MB after the first crawl, and {} MB from pip.".format(*sizes))


if __name__ == "__main__":
    main()
