"""Time and memory for the link graph of a seeded web, and the error of sampled centrality.

Times are CPU seconds. The peak is the whole process's, the making of the pages included.
"""

import argparse
import resource
import sys
import time

import numpy as np

from crawlerproj.processing.graph.adjacency import Adjacency
from crawlerproj.processing.graph.analysis import analyse
from crawlerproj.processing.graph.centrality import MOST_STEPS
from crawlerproj.processing.graph.graph_builder import Node, build_graph

SITE_PAGES = 500


def url(page):
    return f"https://www.site-{page // SITE_PAGES}.example/articles/2024/a-story-about-{page}.html"


def web(pages, unstored):
    """Sites with navigation, related pages, a few famous pages elsewhere and some dead ends."""
    chance = np.random.default_rng(1)
    for page in range(pages):
        home, links = page - page % SITE_PAGES, []
        if page % 20 != 19:
            within = (SITE_PAGES * chance.random(16) ** 2).astype(int)
            nearby = (page + chance.integers(-15, 15, 8)) % SITE_PAGES
            famous = (pages * chance.random(chance.poisson(2.5)) ** 5).astype(int) * 7919 % pages
            far = chance.integers(pages, pages * 1000, unstored)
            links = [*range(home, home + 8), *(home + within), *(home + nearby), *famous, *far]
        yield Node(url(page), f"Story {page}", [url(int(link)) for link in links])


def chain(pages):
    return (Node(url(page), None, [url(page + 1)]) for page in range(pages))


def measured(name, pages, with_linked=False):
    start = time.process_time()
    graph = build_graph(pages, {}, with_linked=with_linked)
    built = time.process_time()
    analysis = analyse(graph)
    unit = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
    print(
        f"{name}: {len(graph.ids):,} nodes, {len(graph.sources):,} edges, "
        f"{'exact' if analysis.exact else 'sampled'}; made and built in {built - start:.1f} s, "
        f"analysed in {time.process_time() - built:.1f} s; peak so far {peak:.0f} MB"
    )
    return graph, analysis


def print_errors(estimates, exact):
    errors = abs(estimates - exact)[exact > 0] / exact[exact > 0]
    print(
        f"  error on {len(errors):,} nodes: median {np.median(errors):.2%}, worst {max(errors):.2%}"
    )


def check_some(graph, analysis):
    nodes = np.random.default_rng(2).choice(len(graph.ids), 100, replace=False)
    order = np.argsort(graph.targets, kind="stable")
    reverse = Adjacency(len(graph.ids), graph.targets[order], graph.sources[order])
    exact = np.array([(1 / reverse.distances_from(node)[1]).sum() for node in nodes.tolist()])
    print_errors(analysis.centrality[nodes], exact)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000)
    parser.add_argument("--unstored", type=int, default=0, help="more links a page, to unread URLs")
    options = parser.parse_args()
    check_some(*measured("web", web(options.pages, options.unstored), options.unstored > 0))
    check_some(*measured("chain", chain(options.pages)))

    graph, exact = measured("small web", web(15_000, 0))
    # Steps in proportion to the size buy about as many searches as the large web gets.
    sampled = analyse(graph, most_steps=MOST_STEPS * 15_000 / 100_000)
    assert exact.exact and not sampled.exact
    print_errors(sampled.centrality, exact.centrality)
    shared = set(sampled.ranked()[:1000]) & set(exact.ranked()[:1000])
    print(f"  a sample finds {len(shared)} of the 1,000 most central")


if __name__ == "__main__":
    main()
