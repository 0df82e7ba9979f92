"""Queues the sitemaps that robots.txt names, in place of the guess /sitemap.xml."""

from scrapy import Request

from crawlerproj.core.model.task import Kind
from crawlerproj.core.policy.sitemap_rules import sitemaps_after
from crawlerproj.core.policy.urls import resolve
from crawlerproj.middlewares.subrequest_sender import CrawlerBound
from crawlerproj.scheduler import scheduler_of
from crawlerproj.worker.scrapy_requests import AlreadyHandled, task_of


class SitemapDiscoveryMiddleware(CrawlerBound):
    def process_request(self, request: Request) -> None:
        fetch = task_of(request)
        if fetch is None or fetch.task.kind is not Kind.SITEMAP_SEARCH:
            return
        lines = fetch.robots_rules.sitemaps
        if named := [url for line in lines if (url := resolve(line, request.url))]:
            scheduler_of(self._crawler).enqueue_links(fetch, sitemaps_after(fetch.task, named))
            fetch.finish_sitemap(None)
            raise AlreadyHandled
