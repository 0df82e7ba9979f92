"""One standing worker process on many slow sites, over HTTPS and at the default pace.

Each site has its own address and certificate. The rate is from the sites' log, over the middle
80% of the pages.
"""

import argparse
from bisect import bisect
from collections import Counter

from benchmarks.generated_sites import generated_sites
from benchmarks.standing_worker import standing_worker
from benchmarks.tables import print_table
from crawlerproj.core.model.operator_settings import Settings

ANSWER_S = 0.5
_WINDOW_S = 10


def add_load_options(parser, *, pages_each):
    parser.add_argument("--sites", type=int, default=2000)
    parser.add_argument("--pages-each", type=int, default=pages_each)
    default = Settings().concurrent_requests
    parser.add_argument("--concurrency", type=int, default=default, help="open requests in all")
    parser.add_argument("--no-process", action="store_true", help="leave the processor out")


def crawl_many_sites(arguments, processes=1):
    with (
        generated_sites(
            arguments.sites, arguments.pages_each, answer_s=ANSWER_S, tls=True
        ) as sites,
        standing_worker(
            f"--concurrency={arguments.concurrency // processes}",
            processes=processes,
            with_processor=not arguments.no_process,
            **sites.env,
        ) as worker,
    ):
        return worker.work_off(sites, "sites")


def middle_times(load):
    times = [answer.at for answer in load.answers if answer.page >= 0]
    return times[len(times) // 10 : len(times) * 9 // 10]


def sustained_rate(load):
    times = middle_times(load)
    return (len(times) - 1) / (times[-1] - times[0])


def slowest_rate(load):
    times = middle_times(load)
    counts = [
        bisect(times, at + _WINDOW_S) - n
        for n, at in enumerate(times)
        if at + _WINDOW_S < times[-1]
    ]
    return min(counts) / _WINDOW_S if counts else sustained_rate(load)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_load_options(parser, pages_each=20)
    arguments = parser.parse_args()
    load = crawl_many_sites(arguments)
    seconds = load.answers[-1].at - load.answers[0].at
    busiest_second = max(Counter((each.site, int(each.at)) for each in load.answers).values())
    print_table(
        ("Sites", f"{arguments.sites:,}"),
        ("Pages", f"{load.pages:,}"),
        ("Requests", f"{len(load.answers):,}"),
        ("TLS connections", f"{sum(answer.new_connection for answer in load.answers):,}"),
        ("worker --concurrency", arguments.concurrency),
        ("Pages a second: sustained", f"{sustained_rate(load):.0f}"),
        (f"Pages a second: its slowest {_WINDOW_S} s", f"{slowest_rate(load):.0f}"),
        ("Pages a second: first to last answer", f"{load.pages / seconds:.0f}"),
        ("Most answers of one site in a second", busiest_second),
        *((f"Peak RSS MB: {part}", f"{mb:.0f}") for part, mb in load.peak_mb.items()),
        *((f"CPU ms a page: {part}", f"{load.ms_per_page(part):.2f}") for part in load.cpu_s),
        ("CPU ms a page: all", f"{load.ms_per_page():.2f}"),
    )


if __name__ == "__main__":
    main()
