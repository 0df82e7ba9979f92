"""The crawlers that crawlerproj is compared with. Each crawls a site and returns its Run."""

import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pymongo

from benchmarks.nginx import take_answers
from benchmarks.stack import ROOT, Cost

CONNECTIONS = 8  # The textbook stack's default.


@dataclass
class Run:
    cost: Cost
    answers: list
    s3_requests: int = 0
    bodies_stored: int = 0

    @property
    def pages(self):
        return {path for status, path in self.answers if status < 400 and path.endswith(".html")}

    def ms_per_page(self, seconds):
        return f"{seconds * 1000 / len(self.pages):.2f}"


def textbook(stack, url):
    bucket = stack.s3.new_bucket()
    cost = stack.measure([sys.executable, "-m", "benchmarks.textbook", url, bucket])
    run = Run(cost, take_answers(url, stack.folder))
    with pymongo.MongoClient(stack.env["MONGO_URI"]) as mongo:
        assert mongo.textbook[bucket].count_documents({}) == len(run.pages), "a page is not stored"
    return run


def crawlee(stack, url):
    command = [python_with("crawlee"), "-m", "benchmarks.crawlee_peer", url, str(CONNECTIONS)]
    return _without_servers(stack, url, stack.measure(command))


def wget2(stack, url):
    command = ["wget2", "--no-config", "--no-proxy", "--no-hsts", "--no-hpkp", "--quiet"]
    command += ["--recursive", "--level=0", f"--max-threads={CONNECTIONS}", "--delete-after"]
    # Like the others, it is to follow anchors and fetch no styles, scripts or images.
    command += ["--ignore-tags=link,script,img,object,form", f"--directory-prefix={stack.folder}"]
    cost = stack.measure([*command, url], exit_codes=(0, 8))  # 8: a dead link.
    return _without_servers(stack, url, cost)


PEERS = {"textbook": textbook, "crawlee": crawlee, "wget2": wget2}


def _without_servers(stack, url, cost):
    """The servers' idling is no cost of a crawler that does not use them."""
    return Run(replace(cost, servers_s=0), take_answers(url, stack.folder))


def python_with(peer):
    """A peer has a venv of its own, so that neither side's pins bind the other."""
    venv, pins = ROOT / f".venv-{peer}", Path(__file__).with_name(f"requirements-{peer}.txt")
    python, stamp = venv / "bin" / "python", venv / pins.name
    if not (python.exists() and stamp.exists() and stamp.read_text() == pins.read_text()):
        print(f"Installing {peer} into {venv} (once).", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", pins], check=True)
        stamp.write_text(pins.read_text())
    return python
