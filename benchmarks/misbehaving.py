"""Peak memory of one crawl that has all its slots taken by servers that misbehave.

A second crawl gets an honest document of 45 MB in each slot. They do not compress, and all finish
at the same moment. Every verdict is checked. It needs about 15 GB of temporary space.
"""

import argparse
import gzip
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from urllib.parse import urlsplit

import brotli

from benchmarks.stack import CRAWLERPROJ, fresh_stack
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.net.http.content_encoding import zstd
from tests.support.site import Says, Site

AT_ONCE = Settings().concurrent_requests
SITES = 2
MOST_MB = 500
TEXT = b"<p>" + b"all work and no play " * 5000
NOISE = random.Random(0).randbytes(1_000_000)


def head(media_type, *more):
    return "\r\n".join(["HTTP/1.1 200 OK", f"Content-Type: {media_type}", *more, "\r\n"]).encode()


def endless(media_type, start, piece):
    return lambda _: Says(raw=itertools.chain([head(media_type) + start], itertools.repeat(piece)))


def bomb(encoding, compress):
    packed = compress(b"a" * 300_000_000)
    return Says(packed, type="text/plain", headers={"Content-Encoding": encoding})


def trickle():
    yield head("text/plain") + TEXT * 400
    while True:
        time.sleep(0.2)
        yield b"."


def misbehaving():
    video = b"\0\0\0\x18ftypmp42" + NOISE[:2000]
    kinds = {
        "endless-html": (endless("text/html", b"", TEXT), "too_large"),
        "endless-pdf": (endless("application/pdf", b"%PDF-1.7\n", NOISE), "too_large"),
        "gzip-bomb": (bomb("gzip", gzip.compress), "too_large"),
        "br-bomb": (bomb("br", lambda b: brotli.compress(b, quality=3, lgwin=24)), "too_large"),
        "zstd-bomb": (bomb("zstd", zstd.compress), "too_large"),
        "trickle": (lambda _: Says(raw=trickle()), "timeout"),
        "hang": (Says(after_s=600), "timeout"),
        "video-as-html": (endless("text/html", video, NOISE), "content_type"),
    }
    return {f"/{kind}/{n}": case for n in range(AT_ONCE // 4) for kind, case in kinds.items()}


def honest():
    nearly_done = threading.Barrier(AT_ONCE)

    def document(path):
        start = f"%PDF-1.7\n{path}\n".encode()
        yield head("application/pdf", f"Content-Length: {len(start) + 45 * len(NOISE) + 5}") + start
        yield from itertools.repeat(NOISE, 45)
        nearly_done.wait(120)
        yield b"%%EOF"

    case = (lambda asked: Says(raw=document(asked.path)), "new")
    return {f"/document/{n}": case for n in range(AT_ONCE)}


def peak_mb_of(command, env):
    """From /proc: a child's rusage would count this process's own size at the fork."""
    peak_kb = 0
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(command, env=env, stdout=output, stderr=output)
        while child.poll() is None:
            with open(f"/proc/{child.pid}/status") as status:  # noqa: PTH123
                peak_kb = next((int(s.split()[1]) for s in status if "VmHWM" in s), peak_kb)
            time.sleep(0.05)
        printed = os.pread(output.fileno(), 100_000, 0).decode()
    assert "Traceback" not in printed, printed
    return peak_kb * 1024 / 1e6


def run(stack, name, cases, timeout_s):
    sites = [Site({path: route for path, (route, _) in cases.items()}) for _ in range(SITES)]
    urls = [sites[int(path.rpartition("/")[2]) % SITES].origin + path for path in cases]
    crawl = [*CRAWLERPROJ, "crawl", *urls, "--name", name, "--rate", "0", "--retries", "0"]
    crawl += [f"--connections={AT_ONCE // SITES}", f"--timeout={timeout_s}"]
    started = time.monotonic()
    try:
        peak_mb = peak_mb_of(crawl, stack.env)
    finally:
        for site in sites:
            site.stop()
    print(f"{name}: peak RSS {peak_mb:.0f} MB, {time.monotonic() - started:.0f} s", flush=True)
    listing = subprocess.check_output([*CRAWLERPROJ, "pages", name, "--json"], env=stack.env)
    verdicts = {
        urlsplit(row["url"]).path: row["reason"] or row["outcome"]
        for row in map(json.loads, listing.splitlines())
    }
    tally = Counter((path.split("/")[1], verdict) for path, verdict in verdicts.items())
    for (kind, verdict), count in sorted(tally.items()):
        print(f"  {kind:<15}{count:>4} {verdict}")
    assert verdicts == {path: verdict for path, (_, verdict) in cases.items()}, "a verdict is wrong"
    return peak_mb


def main():
    crawls = {"misbehaving": (misbehaving, 60), "honest": (honest, 120)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crawl", choices=crawls, help="only this one")
    chosen = parser.parse_args().crawl
    with fresh_stack() as stack:
        peaks = [
            run(stack, name, cases(), timeout_s)
            for name, (cases, timeout_s) in crawls.items()
            if chosen in (None, name)
        ]
    if max(peaks) >= MOST_MB:
        sys.exit(f"a crawl took {MOST_MB} MB or more")


if __name__ == "__main__":
    main()
