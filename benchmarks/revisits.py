"""How long a new page goes unnoticed under three revisit rules, for as many requests.

Eight sites have a front page, sections, topic pages and articles. Stories appear on a section or
a topic page, mostly by day, and some on the front page too. Any page may also be edited, and a
few differ at every visit. Each rule fetches a new page at once and revisits it from then on.
Every request counts, from the first crawl on. There are no sitemaps or feeds.
"""

import argparse
import heapq
import math
import random
import statistics
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.plots import save_plot
from crawlerproj.core.policy.revisit_intervals import DAY_S, History, after_visit

PLOT = Path(__file__).parent.parent / "docs" / "revisits.png"
HOUR_S = 3600
END_S = 45 * DAY_S
LAST_COUNTED_S = 40 * DAY_S  # Later stories have too little time to be found.

# From a page's number, its depth, the time, and whether it changed and had new links: when next.
Rule = Callable[[int, int, float, bool, bool], float]


@dataclass
class Page:
    depth: int
    born_at: float
    restless: bool
    changes_at: list[float]
    stories: list[int] = field(default_factory=list)  # In the order of their birth.


@dataclass
class Outcome:
    requests: int
    delays_h: list[float]

    @property
    def mean_h(self) -> float:
        return statistics.fmean(self.delays_h)


def make_web(rng: random.Random) -> list[Page]:
    web: list[Page] = []

    def moments(start: float, per_day: float) -> list[float]:
        found = []
        while (start := start + rng.expovariate(2 * per_day / DAY_S)) < END_S:
            if rng.random() < 0.5 - 0.4 * math.cos(2 * math.pi * start / DAY_S):
                found.append(start)
        return found

    def add(depth: int, born_at: float = 0) -> Page:
        edits = moments(born_at, rng.lognormvariate(math.log(1 / 100), 1.5))
        if born_at and rng.random() < 0.3:  # An early correction.
            edits.append(born_at + rng.expovariate(1 / (6 * HOUR_S)))
        web.append(Page(depth, born_at, rng.random() < 0.03, edits))
        return web[-1]

    for _ in range(8):
        front, liveliness = add(0), rng.lognormvariate(math.log(0.25), 1)
        for depth in [1] * 6 + [2] * 15:
            hub = add(depth)
            for born_at in moments(0, liveliness * rng.lognormvariate(0, 1) / depth**3):
                add(depth + 1, born_at)
                for listing in [hub, front] if rng.random() < 0.3 else [hub]:
                    listing.stories.append(len(web) - 1)
                    listing.changes_at.append(born_at)
        for depth in rng.choices([1, 2, 3, 4], [3, 27, 45, 25], k=200):
            add(depth)
    for page in web:
        page.changes_at.sort()
        page.stories.sort(key=lambda story: web[story].born_at)
    return web


def simulate(web: list[Page], rule: Rule, most_requests: float = math.inf) -> Outcome:
    # The first crawl takes an hour.
    due = [(n * HOUR_S / len(web), n) for n, page in enumerate(web) if not page.born_at]
    found_at: dict[int, float] = {}
    changes_seen, stories_seen, requests = [0] * len(web), [0] * len(web), 0
    while due[0][0] < END_S and requests <= most_requests:
        now, number = heapq.heappop(due)
        page, new_links = web[number], False
        requests += 1
        changes = bisect(page.changes_at, now)
        changed, changes_seen[number] = changes > changes_seen[number], changes
        for story in page.stories[stories_seen[number] :] if changed else ():
            if web[story].born_at > now:
                break
            stories_seen[number] += 1
            if story not in found_at:
                found_at[story], new_links = now, True
                heapq.heappush(due, (now, story))
        next_at = rule(number, page.depth, now, changed or page.restless, new_links)
        heapq.heappush(due, (next_at, number))
    counted = [(n, page) for n, page in enumerate(web) if 0 < page.born_at < LAST_COUNTED_S]
    return Outcome(requests, [(found_at.get(n, END_S) - p.born_at) / HOUR_S for n, p in counted])


def fast_crawl(least_s: float) -> Rule:
    histories: dict[int, History] = {}

    def rule(page: int, depth: int, now: float, changed: bool, new_links: bool) -> float:
        last = histories.get(page)
        histories[page] = after_visit(
            last, now=now, changed=changed, new_links=new_links, least_s=least_s, depth=depth
        )
        return histories[page].due_at

    return rule


def fixed(interval_s: float) -> Rule:
    return lambda page, depth, now, changed, new_links: now + interval_s


def nutch(least_s: float, first_s: float, most_s: float) -> Rule:
    intervals: dict[int, float] = {}

    def rule(page: int, depth: int, now: float, changed: bool, new_links: bool) -> float:
        interval_s = intervals[page] * (0.8 if changed else 1.4) if page in intervals else first_s
        intervals[page] = max(least_s, min(interval_s, most_s))
        return now + intervals[page]

    return rule


def matched(
    web: list[Page], rule_of: Callable[[float], Rule], requests: int
) -> tuple[float, Outcome]:
    """The longest setting with which a rule makes at least `requests`, and what it achieves."""
    short_s, long_s = 60.0, 10.0 * DAY_S
    for _ in range(9):
        middle_s = math.sqrt(short_s * long_s)
        if simulate(web, rule_of(middle_s), requests).requests >= requests:
            short_s = middle_s
        else:
            long_s = middle_s
    return short_s, simulate(web, rule_of(short_s))


def best_nutch(web: list[Page], requests: int) -> tuple[str, Outcome]:
    """Tries first and longest intervals; the shortest one is then set to match the requests."""
    tried = {}
    for first_h, most_d in product((3, 12, 24, 48, 96), (2, 3, 4, 7, 30)):
        rule_of = partial(nutch, first_s=first_h * HOUR_S, most_s=most_d * DAY_S)
        if first_h <= 24 * most_d:
            least_s, outcome = matched(web, rule_of, requests)
            bounds = f"{least_s / HOUR_S:.1f} h to {most_d} d"
            tried[f"Nutch's rule, {bounds}, first {max(first_h, least_s / HOUR_S):.0f} h"] = outcome
    return min(tried.items(), key=lambda pair: pair[1].mean_h)


def plot(outcomes: dict[str, Outcome], path: Path) -> None:
    figure = Figure(figsize=(9, 4.2), dpi=90, layout="constrained")
    axes = figure.subplots()
    for (name, outcome), color in zip(
        outcomes.items(), ("#1f4e79", "#e08a1e", "#777777"), strict=True
    ):
        delays = sorted(outcome.delays_h)
        shares = [100 * (n + 1) / len(delays) for n in range(len(delays))]
        axes.plot(delays, shares, color=color, label=f"{name}: mean {outcome.mean_h:.1f} h")
    axes.set(xlabel="hours since the page appeared", ylabel="new pages noticed, %")
    axes.set(xlim=(0, 72), ylim=(0, 101), xticks=range(0, 73, 12))
    axes.set_title("Noticing new pages, for the same number of requests")
    axes.legend(frameon=False, loc="lower right")
    save_plot(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--least-minutes", type=float, default=10)
    parser.add_argument("--plot", type=Path, default=PLOT)
    args = parser.parse_args()
    web = make_web(random.Random(args.seed))
    ours = simulate(web, fast_crawl(args.least_minutes * 60))
    nutch_name, by_nutch = best_nutch(web, ours.requests)
    interval_s, by_fixed = matched(web, fixed, ours.requests)
    outcomes = {
        f"Fast crawl, {args.least_minutes:g} min": ours,
        nutch_name: by_nutch,
        f"Fixed interval, {interval_s / HOUR_S:.0f} h": by_fixed,
    }

    new = sum(page.born_at > 0 for page in web)
    print(f"{len(web) - new:,} pages and {new:,} new in {END_S // DAY_S} days, seed {args.seed}\n")
    print("| Rule | Requests | Delay: mean | Median | 95% |\n|---|---|---|---|---|")
    for name, outcome in outcomes.items():
        cuts = statistics.quantiles(outcome.delays_h, n=20)
        delays = " | ".join(f"{hours:.1f} h" for hours in (outcome.mean_h, cuts[9], cuts[18]))
        print(f"| {name} | {outcome.requests:,} | {delays} |")
    plot(outcomes, args.plot)


if __name__ == "__main__":
    main()
