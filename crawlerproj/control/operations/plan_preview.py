"""Shows users the next execution's plan."""

from crawlerproj.control.coordinator.site_budgets import plan_for
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.policy.urls import site_of, site_without_www
from crawlerproj.processing.graph.crawler_graph import rank_known_pages
from crawlerproj.stores.backends import Backends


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
        starts.setdefault(site_without_www(url), []).append(url)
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
