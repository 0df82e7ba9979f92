"""Builds a crawler's link graph from its stored pages, and ranks pages for the next crawl."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Literal

from crawlerproj.core.extract.media_types import is_image
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.options import MOST_PAGES
from crawlerproj.core.model.task import Task
from crawlerproj.core.policy.plan import KnownPage, KnownSite
from crawlerproj.core.policy.scope import Scope
from crawlerproj.core.policy.traps import trap_verdict
from crawlerproj.core.policy.urls import site_without_www
from crawlerproj.stores.records.mongo_records import Records
from crawlerproj.stores.records.scopes import load_scope

if TYPE_CHECKING:
    from crawlerproj.processing.graph.structure import Graph

GraphFormat = Literal["json", "graphml", "html"]


def link_graph(
    records: Records, crawler: Crawler, *, with_linked: bool, node_url: Callable[[str], str | None]
) -> "Graph":
    """Build the graph. `node_url` returns the URL that a link counts as, or None to drop it."""
    from crawlerproj.processing.graph.graph_builder import Node, build_graph

    def nodes() -> Iterator[Node]:
        for page in records.pages.stored(crawler.id, with_links=True):
            if page.content and not is_image(page.content.content_type):
                links = () if page.validators and page.validators.nofollow else page.content.links
                yield Node(
                    page.row.url, page.content.title, list(filter(None, map(node_url, links)))
                )

    return build_graph(
        nodes(), records.removals.last_redirects(crawler.id), with_linked=with_linked
    )


def graph_export(
    records: Records,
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
    graph = link_graph(records, crawler, with_linked=with_linked or by_site, node_url=identity)
    graph = graph.by_site() if by_site else graph
    return export_graph(graph, analyse(graph), format, name=crawler.name, most_nodes=most_nodes)


def graph_views(records: Records, crawler: Crawler) -> Iterator[tuple[str, bytes]]:
    """Yield the viewer's page by `pages` and by `sites`, from one reading of the links."""
    from crawlerproj.processing.graph.analysis import analyse
    from crawlerproj.processing.graph.graph_export import export_graph

    identity = Scope(crawler.options, ()).identity
    whole = link_graph(records, crawler, with_linked=True, node_url=identity)
    for name, graph in (("pages", whole.only_stored()), ("sites", whole.by_site())):
        yield name, b"".join(export_graph(graph, analyse(graph), "html", name=crawler.name))


def rank_known_pages(records: Records, crawler: Crawler, ended: Execution) -> None:
    """Rank the known pages and save the result, unless it exists for this execution and options."""
    options = crawler.options
    basis = hashlib.sha256(f"{ended.id} {crawler.url_list} {options!r}".encode()).hexdigest()
    if records.analyses.basis(crawler.id) == basis:
        return
    from crawlerproj.processing.graph.analysis import analyse

    scope, _ = load_scope(records, crawler, ended)

    @lru_cache(maxsize=100_000)
    def in_scope(link: str) -> str | None:
        return None if scope.refusal(url := scope.identity(link), 1) else url

    graph = link_graph(records, crawler, with_linked=True, node_url=in_scope)
    analysis, by_site = analyse(graph), graph.by_site()
    depths, dead = records.pages.depths(crawler.id)
    reached = _depths(graph, depths)
    pages: defaultdict[str, list[KnownPage]] = defaultdict(list)
    unfetched = Counter[str]()
    for node in analysis.ranked():
        url, depth = graph.ids[node], reached[node]
        site, fetched = site_without_www(url), url in depths
        refused = url in dead or scope.refusal(url, depth) or trap_verdict(Task(url, depth))
        room = len(pages[site]) < options.task_limit or (
            not fetched and unfetched[site] < options.task_limit
        )
        if room and not refused:
            unfetched[site] += not fetched
            pages[site].append(KnownPage(url, depth, float(analysis.centrality[node]), fetched))
    centrality: dict[str, float] = {}
    for host, value in zip(by_site.ids, analyse(by_site).centrality, strict=True):
        site = host.removeprefix("www.")
        centrality[site] = max(centrality.get(site, 0), float(value))
    sites = [KnownSite(site, centrality[site], known) for site, known in pages.items() if known]
    records.analyses.save(crawler.id, basis, ended.number, sites)


def _depths(graph: "Graph", known: dict[str, int]) -> list[int]:
    """Return each node's depth, which is at most one more than that of a page that links to it."""
    import numpy as np

    own = np.array([known.get(url, MOST_PAGES) for url in graph.ids], dtype=np.int64)
    linked = own.copy()
    np.minimum.at(linked, graph.targets, own[graph.sources] + 1)
    depths: list[int] = linked.tolist()
    return depths
