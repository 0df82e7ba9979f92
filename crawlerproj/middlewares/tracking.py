"""Replaces a URL that has a click id by the plain URL, unless a page is stored under it."""

from dataclasses import replace

from scrapy import Request

from crawlerproj.core.policy.click_ids import without_click_ids
from crawlerproj.core.policy.hash_routes import document_of, route_in
from crawlerproj.worker.scrapy_requests import TaskEnded, page_of


class TrackingMiddleware:
    def process_request(self, request: Request) -> None:
        if "?" not in request.url or not (fetch := page_of(request)):
            return
        plain = without_click_ids(request.url)
        # A site that has redirected from the plain URL to this one insists on the parameter.
        if plain == request.url or plain in map(document_of, fetch.task.chain):
            return
        if fetch.known and fetch.known.body:
            return
        detail = f"it has a tracking parameter, so {plain} stands for it"
        raise TaskEnded(replace(fetch.note_redirect(plain + route_in(fetch.url)), detail=detail))
