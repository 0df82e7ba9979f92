"""Checking, applying and deleting crawlers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from crawlerproj.control.operations.conflicts import Conflict
from crawlerproj.control.operations.crawler_tables import checked_tables
from crawlerproj.control.operations.execution_lifecycle import cancel_execution
from crawlerproj.core.model.crawler import Crawler, CrawlerSpec, checked_name
from crawlerproj.core.model.errors import BadInput
from crawlerproj.core.model.execution import State
from crawlerproj.core.model.options import MOST_PAGES, TABLES, Options
from crawlerproj.core.model.validation import validated
from crawlerproj.core.policy.schedules import first_run_time
from crawlerproj.core.policy.scope import Scope
from crawlerproj.core.policy.urls import name_for, start_url
from crawlerproj.stores.backends import Backends


def check_crawler(
    urls: Sequence[str],
    options: Mapping[str, object],
    *,
    brand: str,
    name: str | None,
    spell: Callable[[str], str] = str,
    with_tables: bool = False,
) -> CrawlerSpec:
    """Validate a crawler and return its spec, before anything is started or saved.

    Raise BadInput for any mistake.
    """
    if not with_tables and (tables := options.keys() & TABLES):
        raise BadInput(f"{tables.pop()} can be set only in a TOML file")
    checked = validated(Options, {**options, **checked_tables(options)}, spell)
    first_run_time(checked, datetime.now(UTC), spell)
    for _, pinned in checked.pinned_urls:
        try:
            start_url(pinned)
        except BadInput as error:
            raise BadInput(f"{spell('pins')}: {error}") from None
    if not urls:
        raise BadInput("give at least one URL to start from")
    starts = tuple(dict.fromkeys(map(start_url, urls[: 2 * MOST_PAGES])))
    if len(starts) > MOST_PAGES or len(urls) > 2 * MOST_PAGES:
        raise BadInput(f"a crawler takes at most {MOST_PAGES:,} start URLs, not {len(urls):,}")
    scope = Scope(checked, ())
    if all(scope.refusal(url, 0) for url in starts):
        raise BadInput(f"{spell('exclude')} leaves out every start URL")
    return CrawlerSpec(
        checked_name("brand", brand),
        name_for(starts[0]) if name is None else checked_name("crawler", name),
        starts,
        checked,
        name_was_chosen=name is not None,
        keeps_tables=not with_tables,
    )


def check_replaceable(saved: Crawler | None) -> None:
    """Raise Conflict if saving over this crawler would part it from its spider."""
    if saved and saved.spider:
        raise Conflict(saved.belongs_to_its_spider)


@dataclass(frozen=True, slots=True)
class Change:
    spec: CrawlerSpec
    action: str  # create, update or keep
    keys: list[str]


def apply(backends: Backends, specs: Sequence[CrawlerSpec], *, dry_run: bool) -> list[Change]:
    crawlers = backends.records.crawlers
    changes = [_change(spec, crawlers.find(spec.brand, spec.name)) for spec in specs]
    if not dry_run:
        crawlers.save_all([change.spec for change in changes if change.action != "keep"])
    return changes


def _change(spec: CrawlerSpec, saved: Crawler | None) -> Change:
    if saved is None:
        return Change(spec, "create", [])
    if saved.has_strategy and not (spec.options.schedule or spec.options.fast_crawl):
        # Only a file can give the crawler of `parse_page` its login and connectors.
        spec = replace(spec, spider=saved.spider)
    else:
        check_replaceable(saved)
    keys = [key for key, value in spec.options if value != getattr(saved.options, key)]
    if saved.url_list != spec.url_list:
        if not spec.name_was_chosen:
            raise BadInput(
                f"a crawler named {spec.name} exists with other URLs ({saved.first_url}). "
                f'Give this one a name; name = "{spec.name}" replaces that one\'s URLs'
            )
        keys.insert(0, "urls")
    if saved.api_made:
        keys.append("api_made")
    return Change(spec, "update" if keys else "keep", keys)


def delete_crawler(backends: Backends, crawler: Crawler) -> None:
    """Delete a crawler and all that it stored.

    No step leaves a record that points at deleted data, so a repeat finishes an interrupted
    deletion.
    """
    records = backends.records
    backends.store.check()
    latest = records.executions.latest(crawler)
    if latest and latest.state is State.RUNNING:
        raise Conflict(f"{crawler.name} is running; cancel it first")
    records.crawlers.unschedule(crawler)
    if latest:
        cancel_execution(backends, crawler)
    backends.forget_crawler(crawler.id)
    backends.store.delete_prefix(crawler.pack_prefix)
    records.crawlers.delete(crawler)
