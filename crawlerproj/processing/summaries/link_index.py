"""An index from each URL to the pages that lead to it. Pages are numbered, shallowest first."""

import zlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import IntEnum
from functools import partial

from crawlerproj.core.model.outcome import Reason
from crawlerproj.core.model.page import Page
from crawlerproj.stores.records.summaries import StoredSummary

_BUCKETS = 512
_MOST_URLS = 3_000_000  # They take about 250 bytes of memory each while the index is made.
_FEW = 20


class Lead(IntEnum):
    """How a page leads to a URL. For `why`, the shallowest pages of each kind stand for all."""

    FOLLOWED = 0
    NOT_FOLLOWED = 1
    ACTION = 2
    FROM_A_TRAP = 3
    REDIRECT = 4


Sources = list[tuple[int, bytes]]  # Each Lead, with the numbers of its pages.


class LinkIndexBuilder:
    def __init__(self) -> None:
        self._pages: dict[Lead, defaultdict[str, array[int]]] = {
            lead: defaultdict(partial(array, "I")) for lead in Lead
        }
        self.is_whole = True

    def add(self, number: int, page: Page) -> None:
        if not self.is_whole:
            return
        for lead, urls in _leads(page).items():
            pages = self._pages[lead]
            for url in urls:
                pages[url].append(number)
        self.is_whole = sum(map(len, self._pages.values())) < _MOST_URLS

    def parts(
        self, identity: Callable[[str], str], broken: Iterable[str]
    ) -> Iterator[tuple[str, object]]:
        """Yield the buckets. The `broken` URLs are read together, so they get a part as well."""
        buckets: list[list[tuple[str, int, bytes]]] = [[] for _ in range(_BUCKETS)]
        of_broken: dict[str, Sources] = {url: [] for url in broken}
        for lead, pages in self._pages.items():
            while pages:
                link, numbers = pages.popitem()
                url, packed = identity(link), numbers.tobytes()
                buckets[_bucket_of(url)].append((url, int(lead), packed))
                if url in of_broken:
                    of_broken[url].append((int(lead), packed))
        yield from ((f"links/{number}", bucket) for number, bucket in enumerate(buckets))
        yield "links/broken", list(of_broken.items())


def look_up(summary: StoredSummary, urls: Collection[str]) -> dict[str, Sources]:
    broken = dict(summary.part("links/broken")) if len(urls) > _FEW else {}
    found = {url: broken.get(url, []) for url in urls}
    rest = found.keys() - broken.keys()
    for bucket in summary.parts({f"links/{_bucket_of(url)}" for url in rest}).values():
        for url, lead, packed in bucket:
            if url in rest:
                found[url].append((lead, packed))
    return found


def _leads(page: Page) -> dict[Lead, Collection[str]]:
    urls = page.outgoing_urls()
    if page.row.redirects_to:
        return {Lead.REDIRECT: urls}
    if page.row.reason == Reason.TRAP:
        return {Lead.FROM_A_TRAP: urls}
    followed = [*page.links_to_follow(), *(url for url, _ in page.images_shown())]
    return {
        Lead.FOLLOWED: followed,
        Lead.NOT_FOLLOWED: set(urls).difference(followed) if len(urls) > len(followed) else (),
        Lead.ACTION: [url for url, _ in page.action_links or ()],
    }


def _bucket_of(url: str) -> int:
    return zlib.crc32(url.encode(errors="replace")) % _BUCKETS
