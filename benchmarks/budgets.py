"""How many of a web's 1,000 most central pages a crawl of a tenth of it fetches.

The web has 200 sites of very uneven size and fame. Each is a tree with a menu, and links within
and between sites prefer popular pages. All 200 front pages are start URLs. The plan knows only
the links on pages that earlier executions fetched. The score counts what one execution fetches,
not what earlier ones left in the store.
"""

import argparse
import math
import random
from collections import Counter, defaultdict, deque
from itertools import accumulate
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.plots import save_plot
from crawlerproj.core.policy.plan import KnownPage, KnownSite, Plan, make_plan, share_leftover
from crawlerproj.processing.graph.analysis import analyse
from crawlerproj.processing.graph.graph_builder import Node, build_graph
from crawlerproj.processing.graph.structure import Graph

PLOT = Path(__file__).parent.parent / "docs" / "budgets.png"
SITES = [f"site{n}.example" for n in range(200)]
FRONTS = [f"https://{site}/0" for site in SITES]
TOP, EXECUTIONS = 1000, 5

Web = dict[str, list[str]]  # Each page's links.


def site_of(url: str) -> str:
    return url.split("/")[2]


def make_web(rng: random.Random) -> Web:
    ranks = rng.sample(range(1, len(SITES) + 1), len(SITES))
    fame = list(accumulate(1 / rank for rank in ranks))
    # Famous sites tend to be larger.
    sizes = [5 + min(3000, int(rng.lognormvariate(6, 1) / rank**0.35)) for rank in ranks]
    pages = [
        [f"https://{s}/{n}" for n in range(size)] for s, size in zip(SITES, sizes, strict=True)
    ]
    appeal = [list(accumulate(rng.paretovariate(1.2) for _ in urls)) for urls in pages]

    def popular_page(site: int) -> str:
        return rng.choices(pages[site], cum_weights=appeal[site])[0]

    web = {}
    for site, urls in enumerate(pages):
        menu, branching = urls[: rng.randint(3, 8)], rng.randint(6, 20)
        outward = rng.lognormvariate(math.log(0.7), 0.8)
        for n, url in enumerate(urls):
            links = menu + urls[n * branching + 1 : (n + 1) * branching + 1]
            links += [urls[max(0, n - 1) // branching], *(popular_page(site) for _ in range(3))]
            count = round(rng.expovariate(1 / outward))
            for other in rng.choices(range(len(SITES)), cum_weights=fame, k=count):
                links.append(FRONTS[other] if rng.random() < 0.4 else popular_page(other))
            web[url] = links
    return web


def graph_of(web: Web) -> Graph:
    return build_graph((Node(url, None, links) for url, links in web.items()), {}, with_linked=True)


def known_sites(stored: Web) -> list[KnownSite]:
    graph, pages = graph_of(stored), defaultdict(list)
    analysis, sites = analyse(graph), graph.by_site()
    for node in analysis.ranked():
        url = graph.ids[node]
        pages[site_of(url)].append(KnownPage(url, 1, analysis.centrality[node], url in stored))
    scores = zip(sites.ids, analyse(sites).centrality.tolist(), strict=True)
    return [KnownSite(site, centrality, pages[site]) for site, centrality in scores]


def breadth_first(web: Web, limit: int) -> list[str]:
    order, seen = list(FRONTS), set(FRONTS)
    for url in order:
        order += (new := [link for link in dict.fromkeys(web[url]) if link not in seen])
        seen.update(new)
    return order[:limit]


def execute(web: Web, plan: Plan, limit: int) -> list[str]:
    """A frontier: links are admitted while their site's budget lasts, and else wait as spares."""
    room = Counter({job.site: job.budget for job in plan.jobs})
    deferred: dict[str, list[str]] = defaultdict(list)
    queue: deque[str] = deque()
    seen, fetched = set(), []

    def offer(url: str) -> None:
        if room[site := site_of(url)]:
            room[site] -= 1
            queue.append(url)
        else:
            deferred[site].append(url)

    def discover(urls: list[str]) -> None:
        for url in urls:
            if url not in seen:
                seen.add(url)
                offer(url)

    discover(FRONTS + [page.url for job in plan.jobs for page in job.first_pages])
    while queue:
        fetched.append(queue.popleft())
        discover(web[fetched[-1]])
        if not queue:
            over_budget = [site for site, waiting in deferred.items() if waiting]
            room = Counter(share_leftover(limit - len(fetched), over_budget, plan, str))
            for site in over_budget:
                for url in deferred.pop(site):
                    offer(url)
    return fetched


def plot(planned: list[float], baselines: dict[str, float], path: Path) -> None:
    figure = Figure(figsize=(9, 4.2), dpi=90, layout="constrained")
    axes, numbers = figure.subplots(), range(1, len(planned) + 1)
    axes.plot(numbers, planned, color="#1f4e79", marker="o", label="Crawl plan")
    for (name, share), color in zip(baselines.items(), ("#e08a1e", "#777777"), strict=True):
        axes.plot(numbers, [share] * len(planned), color=color, linestyle="--", label=name)
    axes.set(xlabel="execution", ylabel=f"of the {TOP:,} most central pages, %")
    axes.set(xticks=numbers, ylim=(0, 103), title="What a budget of 10% of the web fetches")
    axes.legend(frameon=False, loc="lower right")
    save_plot(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--plot", type=Path, default=PLOT)
    args = parser.parse_args()
    web = make_web(random.Random(args.seed))
    graph, limit = graph_of(web), len(web) // 10
    top = {graph.ids[node] for node in analyse(graph, most_steps=math.inf).ranked()[:TOP]}

    runs = {"Breadth-first": breadth_first(web, limit)}
    runs["Even split"] = execute(web, make_plan(limit, SITES, [], reach="closed"), limit)
    stored: Web = {}
    for number in range(1, EXECUTIONS + 1):
        plan = make_plan(limit, SITES, known_sites(stored), reach="closed")
        runs[f"Crawl plan, execution {number}"] = fetched = execute(web, plan, limit)
        stored |= {url: web[url] for url in fetched}

    print(f"{len(web):,} pages, {len(graph.sources):,} links, seed {args.seed}\n")
    print(f"| Crawl | Requests | Of the {TOP:,} most central pages |\n|---|---|---|")
    shares = {name: 100 * len(top.intersection(fetched)) / TOP for name, fetched in runs.items()}
    for name, fetched in runs.items():
        print(f"| {name} | {len(fetched):,} | {shares[name]:.1f}% |")
    baselines = {name: shares.pop(name) for name in ("Breadth-first", "Even split")}
    plot(list(shares.values()), baselines, args.plot)


if __name__ == "__main__":
    main()
