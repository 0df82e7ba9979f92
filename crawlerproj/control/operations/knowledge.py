"""Reads the processor's results for a crawler: entities and problems."""

from collections.abc import Iterator

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.entity import Entity
from crawlerproj.core.model.errors import NotFound
from crawlerproj.core.policy.entity_losses import described_sources
from crawlerproj.core.policy.entity_merge import merged
from crawlerproj.processing.summaries.entity_summary import EntitySummary, totals_in
from crawlerproj.stores.backends import Backends


def entities(
    backends: Backends, crawler: Crawler, *, type: str | None = None, after: str = ""
) -> Iterator[Entity]:
    return map(merged, backends.records.entities.of_crawler(crawler.id, type=type, after=after))


def entity_with_sources(backends: Backends, crawler: Crawler, id: str) -> dict[str, object]:
    """Return the entity, with the page and the version that each of its values came from."""
    summary = EntitySummary.find(backends.records, crawler)
    for entity, given_by in summary.widespread([id]).values() if summary else ():
        return entity_as_json(entity) | {"sources": given_by}
    if not (occurrences := next(backends.records.entities.with_ids(crawler.id, [id]), None)):
        raise NotFound(f"{crawler.name} has no entity {id!r:.40}")
    return entity_as_json(merged(occurrences)) | {"sources": described_sources(occurrences)}


def entity_types(backends: Backends, crawler: Crawler) -> dict[str, int]:
    """Count the entities of each type, the most frequent first."""
    if not (summary := EntitySummary.find(backends.records, crawler)):
        return backends.records.entities.types(crawler.id)
    totals = totals_in(summary.figures()).items()
    return dict(sorted(totals, key=lambda total: (-total[1], total[0])))


def problem_as_json(problem: tuple[str, str, str]) -> dict[str, object]:
    return dict(zip(("url", "reason", "detail"), problem, strict=True))


def entity_as_json(entity: Entity) -> dict[str, object]:
    return {name: getattr(entity, name) for name in entity.__slots__}
