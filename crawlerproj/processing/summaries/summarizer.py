"""Makes the summaries that have been asked for."""

import time
from collections.abc import Iterator

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.outcome import Outcome
from crawlerproj.core.policy.redirect_chains import end_of
from crawlerproj.core.policy.scope import Scope
from crawlerproj.processing.claim_keeper import claimed
from crawlerproj.processing.connectors.picking.page_groups import numbered_groups
from crawlerproj.processing.graph.crawler_graph import graph_views
from crawlerproj.processing.summaries import has_many_pages
from crawlerproj.processing.summaries.entity_summary import summarize_entities
from crawlerproj.processing.summaries.link_index import LinkIndexBuilder
from crawlerproj.processing.summaries.page_summary import (
    GRAPH,
    PAGES,
    basis_of,
    html_title,
    summary_of,
)
from crawlerproj.processing.summaries.small_figures import summarize_texts, timeline_of
from crawlerproj.stores.backends import Backends
from crawlerproj.stores.records.mongo_records import Records

_RESTS_FOR = 4  # A crawler waits this many times as long as its last summaries took.


def summarize(backends: Backends, crawler_id: str) -> None:
    """Bring the summaries up to date, unless another process is at it."""
    records, started = backends.records, time.monotonic()
    with claimed(records.summaries.claims, crawler_id, backends.settings.lease_seconds) as claim:
        # The request goes first, so that a crawler that is too large is not retried for ever.
        if not (claim and claim.keep(requested=False)):
            return
        if crawler := records.crawlers.with_id(crawler_id):
            summarize_texts(records, crawler)
            summarize_entities(records, crawler)
            if has_many_pages(records, crawler.id) or records.summaries.find(crawler.id, PAGES):
                _summarize_pages(records, crawler)
            records.changes.index_each_kind()
        claim.cooldown_s = _RESTS_FOR * (time.monotonic() - started)
    if records.crawlers.with_id(crawler_id) is None:
        records.summaries.delete_all(crawler_id)


def _summarize_pages(records: Records, crawler: Crawler) -> None:
    serial = records.executions.last_ended_serial(crawler.id)
    latest = records.executions.latest(crawler)
    if not (latest and latest.state.ended) or latest.serial > serial:
        return
    made = (summary_of(records, latest, kind) for kind in (PAGES, GRAPH))
    if all(each and each.facts["serial"] == serial for each in made):
        return
    facts = {"execution": latest.id, "basis": basis_of(records, latest), "serial": serial}
    timeline = timeline_of(records, latest)
    links, stored_urls, titles = LinkIndexBuilder(), [], dict[str, str | None]()
    tasks = sorted(records.rows.recorded_tasks(latest.id), key=lambda task: (task.depth, task.url))
    numbers = {task.url: number for number, task in enumerate(tasks)}
    for page in records.pages.of_crawler(crawler.id):
        if page.serial >= latest.serial:
            links.add(numbers.setdefault(page.row.url, len(numbers)), page)
        if page.body:
            stored_urls.append(page.row.url)
            titles.update(filter(None, [html_title(page)]))

    def parts() -> Iterator[tuple[str, object]]:
        yield "timeline", timeline
        yield "numbered", "\n".join(numbers)
        yield "stored", "\n".join(stored_urls)
        yield "html", [list(titles), list(titles.values())]
        yield "groups", numbered_groups(list(titles))
        if links.is_whole:
            identity = Scope(latest.crawler.options, ()).identity
            yield from links.parts(identity, _broken_urls(records, latest))

    more = {"has_links": links.is_whole, "stored": len(stored_urls)}
    records.summaries.save(crawler.id, PAGES, facts | more, parts())
    records.summaries.save(crawler.id, GRAPH, facts, graph_views(records, crawler))


def _broken_urls(records: Records, execution: Execution) -> set[str]:
    """Return the URLs that failed or vanished, and those that redirect to them."""
    outcomes = (Outcome.FAILED, Outcome.REMOVED)
    urls = {row.url for o in outcomes for row in records.rows.of_execution(execution.id, outcome=o)}
    redirects = records.rows.redirects(execution.id)
    return urls | {url for url in redirects if end_of(url, redirects) in urls}
