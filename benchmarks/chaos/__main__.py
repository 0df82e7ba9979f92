"""A fleet crawls changing sites while seeded random faults strike it.

It is judged from the sites' own logs, the webhook's receiver, the records and the packs in S3.
"""

import argparse
import json
import os
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path

from benchmarks.chaos import sandbox
from benchmarks.chaos.faults import KINDS
from benchmarks.chaos.fleet import SPIDER, Fleet
from benchmarks.chaos.judging import Judge
from benchmarks.chaos.striking import Striker, deal
from benchmarks.chaos.workload import Workload
from benchmarks.tables import print_table
from crawlerproj.core.model.errors import Unavailable
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.processing.backlog import crawlers_to_process
from crawlerproj.stores.backends import Backends

_CATCH_UP_S = 300
_SIGNS = {
    "new Redis primaries": ("sentinel-*.log", "+promoted-slave"),
    "new MongoDB primaries": ("mongo-*.log", "Transition to primary complete"),
    "MongoDB rollbacks": ("mongo-*.log", "Rollback complete"),
    "frontiers rebuilt": ("*.log", "Rebuilding the queue"),
    "outages that a process reported": ("*.log", "nothing is lost"),
}


def run(folder, bursts, seed):
    with ExitStack() as cleanup:
        fleet = Fleet(folder, sandbox.Network(), cleanup)
        os.environ.update(fleet.env)
        backends = Backends(Settings.load())
        cleanup.callback(backends.close)
        backends.check()
        workload = Workload(backends, seed, cleanup)
        fleet.start_processes(workload.spider_arguments)
        striker = Striker(
            fleet, workload, cleanup.enter_context((folder / "faults.log").open("w", 1))
        )
        started = time.monotonic()
        violations = defaultdict(list)
        try:
            striker.strike(bursts)
        except (AssertionError, KeyboardInterrupt) as error:
            violations["the faults were cut short"].append(repr(error))
        struck_s = time.monotonic() - started
        if not catch_up(fleet, workload, backends.records):
            violations["work left undone"].append(f"after {_CATCH_UP_S} s without a fault")
        judge = Judge(fleet, workload, backends)
        for violation, example in judge.violations():
            violations[violation].append(str(example))
        return {
            "seconds": {"of faults": round(struck_s), "in all": round(time.monotonic() - started)},
            "faults": {name: [n, striker.at_work[name]] for name, n in striker.struck.items()},
            "effects": effects(fleet),
            "checked": judge.checked,
            "pace": judge.pace,
            "violations": violations,
        }


def catch_up(fleet, workload, records):
    workload.start_no_more()
    deadline = time.monotonic() + _CATCH_UP_S
    while time.monotonic() < deadline:
        with suppress(Unavailable):
            spider = records.crawlers.find("default", SPIDER)
            spider_has_work = not spider or records.executions.unfinished_of(spider)
            running = any(process.is_running() for process in fleet.spiders)
            for process in fleet.spiders:
                process.wanted = bool(
                    spider_has_work and not running and process is fleet.spiders[0]
                )
            if workload.has_ended() and not (
                spider_has_work
                or running
                or crawlers_to_process(records)
                or records.changes.crawlers_to_deliver_for()
            ):
                return True
        time.sleep(0.5)
    return False


def effects(fleet):
    found = {
        name: sum(log.read_text(errors="replace").count(sign) for log in fleet.folder.glob(logs))
        for name, (logs, sign) in _SIGNS.items()
    }
    exits = sum((process.exits for process in fleet.processes), Counter())
    return found | {f"processes that ended: {how}": count for how, count in exits.items()}


def show(report):
    faults = report["faults"]
    print_table(
        ("Fault", "Struck", "With work under way"),
        *((kind.name, *faults[kind.name]) for kind in KINDS if kind.name in faults),
        ("All", *map(sum, zip(*faults.values(), strict=True))),
    )
    for part in ("seconds", "effects", "checked", "pace"):
        print()
        print_table((part.capitalize(), ""), *report[part].items())
    for violation, examples in report["violations"].items():
        print(f"\n{violation}: {len(examples)}", *examples[:8], sep="\n  ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--only", default="", help="the kinds of faults whose name has this text")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if not (kinds := [kind for kind in KINDS if arguments.only in kind.name]):
        parser.error(f"--only matches none of: {', '.join(kind.name for kind in KINDS)}")
    sandbox.start_again_inside()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="chaos-"))
    print(f"The logs are in {folder}, and stay there if the run fails.", file=sys.stderr)
    report = run(folder, deal(kinds, arguments.faults, arguments.seed), arguments.seed)
    print(json.dumps(report)) if arguments.json else show(report)
    if report["violations"]:
        sys.exit("FAILED")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
