"""Wall time of `crawl` of a one-page site and of `pages`, through bin/crawlerproj.

All settings are the defaults, and the local servers are running. Each crawl is a new crawler's
first, and the first round does not count.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time

from benchmarks.generated_pages import title_of
from benchmarks.generated_sites import generated_sites
from benchmarks.stack import ROOT
from benchmarks.tables import print_table
from crawlerproj.core.model.operator_settings import Settings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9)
    runs = parser.parse_args().runs
    env = {k: v for k, v in os.environ.items() if k.lower() not in Settings.model_fields}
    times = {"crawl": [], "pages": []}

    def run(command, *arguments):
        started = time.monotonic()
        done = subprocess.run(
            [ROOT / "bin" / "crawlerproj", command, *arguments],
            env=env | {"CRAWLERPROJ_HOME": home},
            capture_output=True,
            text=True,
        )
        times.get(command, []).append(time.monotonic() - started)
        assert done.returncode == 0, done.stderr
        return done.stdout

    # A site for each crawl, so that none waits out the pace of the one before.
    with (
        tempfile.TemporaryDirectory(prefix="bench-") as home,
        generated_sites(runs + 1, 1) as sites,
    ):
        try:
            run("services", "start")
            for number, url in enumerate(sites.urls):
                run("crawl", url, "--name", name := f"site{number}")
                listing = run("pages", name)
                assert url in listing and "new" in listing, listing
                assert url in run("search", name, title_of(0), "--json"), "it was not processed"
        finally:
            run("services", "stop")
        assert sum(answer.page == 0 for answer in sites.answers()) == runs + 1

    print_table(
        (f"Seconds, of {runs} runs", "median", "least", "most"),
        *(
            (command, *(f"{pick(seconds[1:]):.2f}" for pick in (statistics.median, min, max)))
            for command, seconds in times.items()
        ),
    )


if __name__ == "__main__":
    main()
