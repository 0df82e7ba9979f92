"""CPU time per page of the speed benchmark's first crawl, at a commit and in this checkout.

The two take turns in alternating order. Each has its own servers, since stored formats may differ.
"""

import argparse
import shutil
import subprocess
from collections import defaultdict

from benchmarks.nginx import SITES, served
from benchmarks.own_spider import parse_arguments, print_costs, two_pages
from benchmarks.speed import crawl_into
from benchmarks.stack import ROOT, fresh_stack


def run_in_turns(stacks, root, rounds):
    runs = defaultdict(list)
    for number in range(rounds):
        for name, stack in list(stacks.items())[:: -1 if number % 2 else 1]:
            with served(root, stack.folder) as url:
                runs[name].append(crawl_into(stack, url, stack.s3.new_bucket()))
    assert len({frozenset(run.pages) for each in runs.values() for run in each}) == 1
    return runs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    arguments = parse_arguments(parser)
    with fresh_stack() as earlier, fresh_stack() as current:
        archive = earlier.folder / "source.zip"
        git = ["git", "archive", "--output", archive, arguments.commit, "crawlerproj"]
        subprocess.run(git, cwd=ROOT, check=True)
        shutil.unpack_archive(archive, source := earlier.folder / "source")
        # Without PYTHONSAFEPATH, both would import the package in the working directory.
        earlier.env |= {"PYTHONPATH": str(source), "PYTHONSAFEPATH": "1"}
        current.env |= {"PYTHONPATH": str(ROOT), "PYTHONSAFEPATH": "1"}
        stacks = {arguments.commit: earlier, "this checkout": current}
        small_site = two_pages(current.folder)
        run_in_turns(stacks, small_site, 1)  # So that no measured run compiles bytecode.
        start_ups = run_in_turns(stacks, small_site, arguments.runs)
        runs = run_in_turns(stacks, SITES[arguments.site], arguments.runs)
    print_costs(arguments.site, runs, start_ups)


if __name__ == "__main__":
    main()
