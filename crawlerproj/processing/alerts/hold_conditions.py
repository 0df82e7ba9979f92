"""Turns the entity guard's holds into conditions, one for all that a single run has broken."""

from crawlerproj.core.model.alerts import AlertKind, Condition
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.hold import Hold
from crawlerproj.core.model.occurrence import WHOLE
from crawlerproj.stores.records.mongo_records import Records

_KINDS = (AlertKind.RECORDS_HELD, AlertKind.FIELD_EMPTY)
_MOST_NAMED = 5


def conditions_of_holds(records: Records, crawler: Crawler) -> list[Condition]:
    """An incident's subject names its holds, so it lasts until the last of them is gone."""
    holds = {h.subject.id: h for h in records.holds.of_crawler(crawler.id)[0] if not h.is_kept}
    earlier = (alert.condition for alert in records.alerts.open(crawler.id)) if holds else ()
    found = [
        _condition(crawler, each.kind, each.subject, own)
        for each in earlier
        if each.kind in _KINDS
        and (own := [holds.pop(key) for key in each.subject.split() if key in holds])
    ]
    if holds:
        removes = any(hold.path == WHOLE for hold in holds.values())
        kind = AlertKind.RECORDS_HELD if removes else AlertKind.FIELD_EMPTY
        found.append(_condition(crawler, kind, " ".join(holds), list(holds.values())))
    return found


def _condition(crawler: Crawler, kind: AlertKind, subject: str, holds: list[Hold]) -> Condition:
    effects = [hold.effect for hold in holds[:_MOST_NAMED]]
    if len(holds) > _MOST_NAMED:
        effects.append(f"cause {len(holds) - _MOST_NAMED:,} more such losses")
    text = (
        f"What the crawler found would {', and '.join(effects)}. The old values stay until the "
        "site or the connector is mended, or you confirm the change."
    )
    return Condition(kind, subject, text, f"crawlers/{crawler.name}/review")
