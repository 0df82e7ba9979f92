"""Tells whether a crawler that is not saved yet would follow a link."""

from crawlerproj.core.model.crawler import CrawlerSpec
from crawlerproj.core.policy.scope import Scope
from crawlerproj.core.policy.urls import start_url


def scope_verdict(spec: CrawlerSpec, typed_url: str) -> dict[str, object]:
    """Report whether a link to the URL would be followed, judging by the options alone."""
    scope = Scope(spec.options, spec.urls)
    url = scope.identity(start_url(typed_url))
    depth = 0 if url in map(scope.identity, spec.urls) else 1
    if refusal := scope.refusal(url, depth):
        detail = scope.rule_against(url, depth)
    else:
        detail = "it is fetched if a page or sitemap leads to it" if depth else "it is a start URL"
    return {
        "url": url,
        "in_scope": refusal is None,
        "reason": refusal,
        "detail": detail,
        "roots": scope.roots(),
    }
