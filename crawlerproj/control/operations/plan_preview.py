"""Shows users the link graph and the next execution's plan."""

from collections.abc import Iterator
from typing import Literal

from crawlerproj.control.coordinator.site_budgets import plan_for
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.policy.scope import Scope
from crawlerproj.core.policy.urls import site_of
from crawlerproj.processing.graph.crawler_graph import link_graph, rank_known_pages
from crawlerproj.stores.backends import Backends

GraphFormat = Literal["json", "graphml", "html"]


def graph_export(
    backends: Backends,
    crawler: Crawler,
    format: GraphFormat,
    *,
    by_site: bool = False,
    with_linked: bool = False,
    most_nodes: int | None = None,
) -> Iterator[bytes]:
    """Export the link graph. The graph by site always includes sites that are only linked to."""
    from crawlerproj.processing.graph.analysis import analyse
    from crawlerproj.processing.graph.graph_export import export_graph

    identity = Scope(crawler.options, ()).identity
    graph = link_graph(
        backends.records, crawler, with_linked=with_linked or by_site, node_url=identity
    )
    graph = graph.by_site() if by_site else graph
    return export_graph(graph, analyse(graph), format, name=crawler.name, most_nodes=most_nodes)


def analyse_last_execution(backends: Backends, crawler: Crawler) -> None:
    """Analyse the last execution's link graph for the next plan.

    The processor does this too, but it may be behind or switched off.
    """
    latest = backends.records.executions.latest(crawler)
    if crawler.has_strategy and crawler.options.budget and latest and latest.state.ended:
        rank_known_pages(backends.records, crawler, latest)


def next_jobs(backends: Backends, crawler: Crawler) -> list[dict[str, object]]:
    if not crawler.has_strategy:
        return []
    analyse_last_execution(backends, crawler)
    starts: dict[str, list[str]] = {}
    for url in backends.records.crawlers.urls(crawler):
        starts.setdefault(site_of(url).removeprefix("www."), []).append(url)
    jobs: list[dict[str, object]] = []
    for job in sorted(
        plan_for(backends.records, backends.records.within_caps(crawler)).jobs,
        key=lambda job: -job.budget,
    ):
        urls = [page.url for page in job.pages] or starts.get(job.site, [])
        jobs.append(
            {"site": site_of(urls[0]) if urls else job.site, "budget": job.budget, "urls": urls}
        )
    return jobs
