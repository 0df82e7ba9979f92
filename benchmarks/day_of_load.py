"""A simulated day of crawls, served by a fleet that the real sizing policy drives.

Crawls of one site each arrive along a daily curve, with a nightly batch and an import at noon.
A site takes 5 requests a second over at most 2 connections. When slots run short, all sites slow
down alike. Only slots are modelled: CPU, Redis and MongoDB are never the limit.
"""

import argparse
import heapq
import math
import random
import statistics
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.plots import save_plot
from crawlerproj.core.model.fleet_settings import FleetSettings
from crawlerproj.core.policy.fleet_size import Load, Rules, ScalingState, fleet_size

PLOT = Path(__file__).parent.parent / "docs" / "day-of-load.png"
HOUR_S, DAY_S, TICK_S, STEP_S = 3600, 86_400, 5, 30
PROCESSES, SLOTS = 2, 128  # Of one machine.
SMALLEST, LARGEST = 1, 20
DRAIN_S = 60  # Paid for, but serving nothing.
BURSTS = {2 * HOUR_S: 3000, 13 * HOUR_S: 1500}


@dataclass(frozen=True, order=True)
class Crawl:
    starts_at: float
    alone_s: float  # How long it takes with all the slots that it can use.
    slots: float


@dataclass(frozen=True)
class Sample:
    hour: float
    runnable_sites: int
    usable_slots: float
    live: int
    size: int


@dataclass
class Day:
    samples: list[Sample] = field(default_factory=list)
    delays_s: list[float] = field(default_factory=list)
    machine_hours: float = 0
    launches: int = 0


def crawls_of_a_day(rng: random.Random) -> list[Crawl]:
    starts = [at + rng.uniform(0, 60) for at, count in BURSTS.items() for _ in range(count)]
    now = 0.0
    while (now := now + rng.expovariate(2.0)) < DAY_S:
        daytime = max(0.0, math.sin(math.pi * (now / HOUR_S - 6) / 16))
        if rng.random() < 0.08 + 0.92 * daytime**2:
            starts.append(now)
    crawls = []
    for start in sorted(starts):
        pages = min(20_000, rng.lognormvariate(math.log(800), 1.1))
        response_s = min(2.0, rng.lognormvariate(math.log(0.2), 0.7))
        rate = min(5, 2 / response_s)
        crawls.append(Crawl(start, pages / rate, rate * response_s))
    return crawls


def simulate(crawls: list[Crawl], rules: Rules, boot_s: float, rng: random.Random) -> Day:
    day, memory, coming = Day(), ScalingState(), deque(crawls)
    ready_at = [0.0] * rules.smallest
    running: list[tuple[float, Crawl]] = []  # By the progress at which each ends.
    now, progress_s, usable = 0, 0.0, 0.0
    while coming or running:
        while coming and coming[0].starts_at <= now:
            crawl = coming.popleft()
            heapq.heappush(running, (progress_s + crawl.alone_s, crawl))
            usable += crawl.slots
        live = sum(at <= now for at in ready_at)
        if now % STEP_S == 0:
            # The coordinator sees one instant, not an average.
            busy = min(live * SLOTS, max(0, round(rng.gauss(usable, math.sqrt(usable) / 2))))
            load = Load(len(running), busy, live * SLOTS, live * PROCESSES, live)
            decision = fleet_size(load, len(ready_at), memory, now=now, rules=rules)
            memory, change = decision.memory, decision.size - len(ready_at)
            ready_at += [now + boot_s * rng.uniform(0.75, 1.25) for _ in range(change)]
            ready_at = ready_at[-decision.size :]  # The oldest leave, as by default on AWS.
            live = sum(at <= now for at in ready_at)
            if now < DAY_S:
                day.launches += max(0, change)
                day.machine_hours += (len(ready_at) * STEP_S + max(0, -change) * DRAIN_S) / HOUR_S
                day.samples.append(Sample(now / HOUR_S, len(running), usable, live, len(ready_at)))
        now += TICK_S
        progress_s += TICK_S * min(1, live * SLOTS / usable) if running else 0
        while running and running[0][0] <= progress_s:
            _, crawl = heapq.heappop(running)
            usable = max(0, usable - crawl.slots)
            day.delays_s.append(now - crawl.starts_at - crawl.alone_s)
    return day


def plot(day: Day, path: Path) -> None:
    figure = Figure(figsize=(9, 4.6), dpi=90, layout="constrained")
    sites, fleet = figure.subplots(2, sharex=True, height_ratios=[1, 2])
    hours = [s.hour for s in day.samples]
    sites.plot(hours, [s.runnable_sites for s in day.samples], color="#444444", linewidth=1)
    sites.set(ylabel="runnable sites", ylim=(0, None), title="A simulated day of load")
    usable = [s.usable_slots / SLOTS for s in day.samples]
    fleet.fill_between(hours, usable, color="#c9d7e6", label="what the sites could keep busy")
    for name, label, color in (("size", "desired", "#e08a1e"), ("live", "live", "#1f4e79")):
        counts = [getattr(s, name) for s in day.samples]
        fleet.step(hours, counts, where="post", color=color, linewidth=1.2, label=label)
    fleet.set(xlabel="hour", ylabel="machines", xlim=(0, 24), ylim=(0, None))
    fleet.set_xticks(range(0, 25, 3))
    fleet.legend(frameon=False, loc="upper right")
    save_plot(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--boot-seconds", type=float, default=180)
    parser.add_argument("--plot", type=Path, default=PLOT)
    args = parser.parse_args()
    crawls, settings = crawls_of_a_day(random.Random(args.seed)), FleetSettings()

    def day_with(smallest: int, largest: int) -> Day:
        share, calm_s = settings.autoscaling_busy_share, settings.autoscaling_calm_seconds
        rules = Rules(smallest, largest, share, calm_s)
        return simulate(crawls, rules, args.boot_seconds, random.Random(args.seed))

    scaled = day_with(SMALLEST, LARGEST)
    days = {f"Autoscaled, {SMALLEST} to {LARGEST}": scaled}
    for size in (math.ceil(scaled.machine_hours / 24), max(s.size for s in scaled.samples)):
        days[f"Fixed at {size}"] = day_with(size, size)

    print(f"{len(crawls):,} crawls, seed {args.seed}, boot in about {args.boot_seconds:.0f} s\n")
    print("| Fleet | Machine hours | Launches | Delay: median | 95% | 99% | Longest |")
    print("|---|---|---|---|---|---|---|")
    for name, day in days.items():
        cuts = statistics.quantiles(day.delays_s, n=100)
        delays = " | ".join(
            f"{s:,.0f} s" for s in (*(cuts[n] for n in (49, 94, 98)), max(day.delays_s))
        )
        print(f"| {name} | {day.machine_hours:.0f} | {day.launches} | {delays} |")
    plot(scaled, args.plot)


if __name__ == "__main__":
    main()
