"""From a sitemap's response, or its failure, to tasks."""

from asyncio import to_thread

from scrapy.http import Response

from crawlerproj.core.extract.sitemap_parser import read_sitemap
from crawlerproj.core.model.outcome import Verdict
from crawlerproj.core.model.page import SitemapNote
from crawlerproj.core.policy.sitemap_rules import is_worth_following, sitemaps_after
from crawlerproj.worker.task_fetch import Visit


async def follow_sitemap(response: Response, visit: Visit) -> None:
    sitemap = await to_thread(
        read_sitemap, response.body, visit.url, with_dates=visit.run.execution.is_fast
    )
    if sitemap is None:
        visit.finish_sitemap(SitemapNote(visit.url, problem="it is no sitemap or feed"), [])
        return
    pages = visit.run.admission.listed(sitemap.urls, visit.url, sitemap.dates)
    note = SitemapNote(visit.url, len(sitemap.urls), len(sitemap.sitemaps), sitemap.problem)
    visit.finish_sitemap(note, pages + sitemaps_after(visit.task, sitemap.sitemaps))


def pass_over_sitemap(visit: Visit, verdict: Verdict) -> None:
    if target := visit.redirects_to:
        onward = [target] if is_worth_following(visit.task, target) else []
        note = SitemapNote(visit.url, problem=f"it redirects to {target}")
        visit.finish_sitemap(note, sitemaps_after(visit.task, onward))
    else:
        problem = ": ".join(filter(None, (verdict.reason, verdict.detail)))
        visit.finish_sitemap(SitemapNote(visit.url, problem=problem), [])
