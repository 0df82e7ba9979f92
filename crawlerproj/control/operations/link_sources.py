"""Finds the pages that lead to URLs, in the crawler's summary or else by reading its pages."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.outcome import Reason
from crawlerproj.core.model.page import Page
from crawlerproj.core.policy.redirect_chains import MOST_HOPS
from crawlerproj.core.policy.scope import Scope
from crawlerproj.processing.summaries.page_summary import PageSummary
from crawlerproj.stores.records.mongo_records import Records

_MOST_REDIRECTS = 1000
_MOST_SOUGHT = 1000  # A query names each URL six times, and has to fit in 16 MB.


class Source:
    """A page that links or redirects to the URL being explained."""

    def __init__(self, page: Page, link: str) -> None:
        self.row, self.url, self.link = page.row, page.row.url, link
        redirects = link == page.row.redirects_to
        self.depth = 0 if redirects else 1
        self.offers_it_as_an_action = link in page.actions_offered()
        self.action_sign = next((s for url, s in page.action_links or () if url == link), None)
        self.in_a_trap = page.row.reason == Reason.TRAP
        self.followed = not self.in_a_trap and (
            redirects
            or link in page.links_to_follow()
            or any(link == url for url, _ in page.images_shown())
        )


class Sources(NamedTuple):
    linking: list[str]  # All the pages that link, in order.
    examples: list[Source]  # At least the shallowest that lead there in each way.


class LinkSources:
    """It knows the pages that the execution, or a later one, has read."""

    def __init__(self, records: Records, execution: Execution) -> None:
        self._records, self._execution = records, execution
        self._identity = Scope(execution.crawler.options, ()).identity
        summary = PageSummary.find(records, execution.crawler, execution)
        self._summary = summary if summary and summary.stored.facts["has_links"] else None

    def of(self, urls: Collection[str]) -> Sources:
        records, execution, linking = self._records, self._execution, list[str]()
        pages: Iterable[Page]
        if summary := self._summary:
            linking, some = summary.linking_with_examples(urls)
            found = records.pages.find([(execution.crawler.id, url) for url in some]).values()
            pages = sorted([*found, *summary.newer.values()], key=lambda page: page.row.url)
        else:
            any_query = bool(execution.crawler.options.drop_params)
            pages = records.links.leading_to(execution, urls, any_query=any_query)
        examples = [
            Source(page, link)
            for page in pages
            if (link := next((u for u in page.outgoing_urls() if self._identity(u) in urls), None))
        ]
        linking.extend(source.url for source in examples if not source.row.redirects_to)
        return Sources(_in_order(linking), examples)

    def through_redirects(self, url: str, direct: Sources) -> tuple[list[str], list[str]]:
        """Return the pages that link to a URL, also by redirects, and the URLs that redirect."""
        if not any(source.row.redirects_to for source in direct.examples):
            return direct.linking, []
        addresses, redirects = {url}, self._records.rows.redirects(self._execution.id)
        for _ in range(MOST_HOPS):
            addresses |= {old for old, new in redirects.items() if new in addresses}
        addresses = {url, *sorted(addresses)[:_MOST_REDIRECTS]}
        return self.of(addresses).linking, sorted(addresses - {url})

    def of_each(self, ends: Mapping[str, str]) -> dict[str, list[str]]:
        """Return the pages that link to each value of `ends`, by way of any of its keys."""
        linking: defaultdict[str, list[str]] = defaultdict(list)
        pages: Iterable[Page]
        if summary := self._summary:
            for url, sources in summary.linking(ends).items():
                linking[ends[url]] += sources
            pages = summary.newer.values()
        elif len(ends) <= _MOST_SOUGHT and not self._execution.crawler.options.drop_params:
            pages = self._records.links.leading_to(self._execution, ends, any_query=False)
        else:
            pages = self._records.links.pages_read_by(self._execution)
        for page in pages:
            links = () if page.row.redirects_to else map(self._identity, page.outgoing_urls())
            for url in ends.keys() & links:
                linking[ends[url]].append(page.row.url)
        return {url: _in_order(sources) for url, sources in linking.items()}


def _in_order(urls: list[str]) -> list[str]:
    """Sort first, which is quick since they come in long runs, and then drop repeats."""
    return list(dict.fromkeys(sorted(urls)))
