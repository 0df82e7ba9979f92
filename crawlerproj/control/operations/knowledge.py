"""Reads the processor's results for a crawler: entities and problems."""

from collections.abc import Iterator

from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.entity import Entity
from crawlerproj.core.model.errors import NotFound
from crawlerproj.core.model.occurrence import WHOLE
from crawlerproj.core.policy.entity_losses import entity_losses
from crawlerproj.core.policy.entity_merge import merged, sources
from crawlerproj.stores.backends import Backends


def entities(
    backends: Backends, crawler: Crawler, *, type: str | None = None, after: str = ""
) -> Iterator[Entity]:
    return map(merged, backends.records.entities.of_crawler(crawler.id, type=type, after=after))


def entity_with_sources(backends: Backends, crawler: Crawler, id: str) -> dict[str, object]:
    """Return the entity, with the page and the version that each of its values came from."""
    if not (occurrences := next(backends.records.entities.with_ids(crawler.id, [id]), None)):
        raise NotFound(f"{crawler.name} has no entity {id!r:.40}")
    lost = {path.partition(".")[0] for path in entity_losses(occurrences)}
    given_by = {
        name: {
            "url": each.entity.url,
            "hash": each.version_of(name).hash,
            "stored_at": each.version_of(name).stored_at,
            "held": name in lost or WHOLE in lost,
        }
        for name, each in sources(occurrences).items()
    }
    return entity_as_json(merged(occurrences)) | {"sources": given_by}


def problem_as_json(problem: tuple[str, str, str]) -> dict[str, object]:
    return dict(zip(("url", "reason", "detail"), problem, strict=True))


def entity_as_json(entity: Entity) -> dict[str, object]:
    return {name: getattr(entity, name) for name in entity.__slots__}
