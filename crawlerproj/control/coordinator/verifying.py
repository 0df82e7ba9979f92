"""Finds out, once an execution's pages are in, which of them were notices."""

from collections import Counter
from dataclasses import replace

from crawlerproj.control.coordinator.final_tasks import retired_pages
from crawlerproj.core.model.execution import Execution
from crawlerproj.core.model.outcome import USABLE, Outcome, Reason, Verdict, Warn
from crawlerproj.core.model.page import Sample
from crawlerproj.core.model.task import Kind, Task
from crawlerproj.core.policy import suspects as rules
from crawlerproj.core.policy.redirect_chains import end_of
from crawlerproj.core.policy.removal import Missed, has_moved_for_now
from crawlerproj.core.policy.scope import Scope
from crawlerproj.core.policy.suspects import Suspect
from crawlerproj.core.policy.urls import origin_of, target_of
from crawlerproj.core.policy.wall_rules import WALLS, path_of
from crawlerproj.stores.records.mongo_records import Records

_MOST_TITLES = 20
_MOST_ECHOES = 10_000
_ECHOES_ON_A_PAGE = 3
_COPIES_WORTH_A_PROBE = 5
_FEWEST_REDIRECTS_OF_AN_OUTAGE = 3


def probes(records: Records, execution: Execution) -> list[Task]:
    """Return requests for URLs that cannot exist, where their answer would decide something."""
    urls = rules.undecided(records.notices.suspects(execution))
    if execution.crawler.options.sitemaps and not execution.is_fast:
        # On a site without a sitemap, the request for /sitemap.xml has served as a probe.
        named = {origin_of(note.url) for note in records.sitemaps.readable(execution.id)}
        repeated = records.notices.repeated(execution, _COPIES_WORTH_A_PROBE) if named else []
        urls += [url for url in repeated if origin_of(url) in named]
    return [
        Task(url, kind=Kind.PROBE)
        for url in rules.probe_urls(urls, execution.id)
        if not records.sitemaps.find(execution.id, url)
    ]


def second_visits(records: Records, execution: Execution) -> list[Task]:
    """Return the suspects that are real pages. They are fetched again, and then stored."""
    suspects = records.notices.suspects(execution)
    notices = _verdicts(records, execution, suspects)
    return [
        Task(row.url, row.depth, row.found_on, second_visit=True)
        for row, _, _ in suspects
        if row.url not in notices
    ]


def conclude_suspects(records: Records, execution: Execution) -> None:
    suspects = records.notices.suspects(execution)
    verdicts = _verdicts(records, execution, suspects)
    rows = [
        replace(
            row,
            outcome=verdict.outcome,
            reason=verdict.reason,
            error=verdict.error,
            detail=verdict.detail,
            warning=Warn.BLOCKED if verdict.reason in WALLS else None,
        )
        for row, _, _ in suspects
        if row.reason == Reason.UNVERIFIED and (verdict := verdicts.get(row.url))
    ]
    records.rows.revise(execution.id, rows)
    records.notices.conclude(execution, rows)


def hide_stored_notices(records: Records, execution: Execution) -> None:
    """Keep the stored pages that only the whole execution shows to be notices out of results."""
    crawler = execution.crawler
    exempt = Scope(crawler.options, ()).is_always_fetched
    missed = records.removals.missed(execution) if execution.number > 1 else []
    if execution.number > 1:
        # Samples that are no longer fetched are hidden too, since their text would go stale.
        retired = retired_pages(records, execution, missed)
        hidden = records.notices.hidden(crawler.id)
        back = [u for u in hidden if exempt(u) or (hidden[u] == Reason.TRAP and u not in retired)]
        records.notices.mark(crawler.id, back, None)
        records.notices.mark(crawler.id, retired - hidden.keys(), Reason.TRAP)
    for reason, warning, found in (
        (Reason.SOFT_404, Warn.SOFT_404, _like_a_probe(records, execution)),
        (Reason.OUTAGE, Warn.BLOCKED, _outage_pages(records, execution, missed)),
    ):
        urls = [url for url in found if not exempt(url)]
        rows = records.rows.find(execution.id, urls).values()
        warned = [replace(row, warning=warning) for row in rows if row.outcome in USABLE]
        records.rows.revise(execution.id, warned)
        records.notices.mark(crawler.id, urls, reason)


def _verdicts(records: Records, execution: Execution, found: list[Suspect]) -> dict[str, Verdict]:
    if not found:
        return {}
    not_found = {sample.signature for sample in records.sitemaps.samples(execution.id)}
    return rules.judge(found, not_found, records.notices.usable_by_site(execution))


def _like_a_probe(records: Records, execution: Execution) -> list[str]:
    samples = records.sitemaps.samples(execution.id)
    digests = {digest for sample in samples for digest in (sample.hash, sample.outline_hash)}
    urls = records.notices.with_digest(execution.crawler.id, digests) if digests else []
    for sample in samples[:_MOST_TITLES]:
        urls += _echoes_of(records, execution, sample)
    # If the site sends a start page for any URL, the copies are duplicates of that page.
    rows = records.rows.find(execution.id, urls).values()
    has_a_real_page = any(not row.depth or not path_of(row.url) for row in rows)
    return [] if has_a_real_page or len(set(map(path_of, urls))) < 2 else urls


def _echoes_of(records: Records, execution: Execution, sample: Sample) -> list[str]:
    """Return the pages that differ from a probe's answer by no more than the URL that they show.

    If any other page has the same title, the title says nothing.
    """
    if not sample.title:
        return []
    sizes = records.notices.sizes_by_title(execution.crawler.id, sample.title, _MOST_ECHOES)
    room = {url: _ECHOES_ON_A_PAGE * len(target_of(url)) for url in sizes}
    return list(sizes) if all(abs(sizes[u] - sample.size) <= room[u] for u in sizes) else []


def _outage_pages(records: Records, execution: Execution, missed: list[Missed]) -> list[str]:
    """Return the new page, if any, that most stored pages redirect to for the time being."""
    away = [page.row.url for page in missed if has_moved_for_now(page.row)]
    if len(away) < _FEWEST_REDIRECTS_OF_AN_OUTAGE:
        return []
    redirects = records.rows.redirects(execution.id)
    ends = [end_of(url, redirects) for url in away]
    ((path, arrivals),) = Counter(end.partition("?")[0] for end in ends).most_common(1)
    if arrivals < _FEWEST_REDIRECTS_OF_AN_OUTAGE:
        return []
    if 2 * arrivals <= len(records.removals.stored_before(execution)):
        return []
    rows = records.rows.find(execution.id, {end for end in ends if end.partition("?")[0] == path})
    return [url for url, row in rows.items() if row.outcome is Outcome.NEW]
