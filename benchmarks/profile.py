"""Where a crawl and the processor spend their CPU time, by sampling their stacks."""

import argparse
import json
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from benchmarks.nginx import SITES, served
from benchmarks.real_site import FOLDER_HELP, real_site
from benchmarks.speed import crawl_arguments
from benchmarks.stack import fresh_stack
from benchmarks.tables import print_table


def sampled(stack, arguments):
    command = [sys.executable, "-m", "benchmarks.sampled_command", *arguments]
    done = subprocess.run(command, env=stack.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return Counter(json.loads(done.stdout.splitlines()[-1]))


def profiles_of(stack, start):
    """Return the ms per page of each kind of work, in the crawl and in the processor."""
    name = stack.s3.new_bucket()
    stack.env |= {"CONTENT_STORE": f"s3://{name}", "EMBEDDING_MODEL": "none"}
    found = [sampled(stack, each) for each in (crawl_arguments(start, name), ["process", name])]
    pages = len(stack.ask("pages", name, "--outcome", "new"))
    return [Counter({kind: s * 1000 / pages for kind, s in each.items()}) for each in found]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help=f"adds real pages: it {FOLDER_HELP}")
    arguments = parser.parse_args()
    with fresh_stack() as stack, ExitStack() as sites:
        starts = {n: [sites.enter_context(served(r, stack.folder))] for n, r in SITES.items()}
        profiles_of(stack, [*next(iter(starts.values())), "--max-pages", "9"])  # Compiles bytecode.
        if arguments.folder:
            starts["real pages"] = sites.enter_context(
                real_site(arguments.folder, stack.folder)
            ).start
        by_site = [profiles_of(stack, start) for start in starts.values()]
    for part, profiles in zip(("Crawl", "Processor"), zip(*by_site, strict=True), strict=True):
        print_table(
            (f"{part}: ms of CPU a page", *starts),
            *(
                (kind, *(f"{each[kind]:.2f}" for each in profiles))
                for kind, _ in sum(profiles, Counter()).most_common()
            ),
            ("All", *(f"{each.total():.2f}" for each in profiles)),
        )


if __name__ == "__main__":
    main()
