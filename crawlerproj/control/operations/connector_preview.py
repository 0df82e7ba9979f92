"""Tries a draft of a connector on a sample of the stored pages, and saves nothing."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

from crawlerproj.control.operations.conflicts import BadField, errors_in_field
from crawlerproj.control.operations.lookups import body_at, stored_page
from crawlerproj.core.model.connector import Connector
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.entity import Entity
from crawlerproj.core.policy.scope import compile_globs, matches_globs
from crawlerproj.processing.connectors import check_connector
from crawlerproj.processing.connectors.collector import PageEntities
from crawlerproj.processing.connectors.connector_validation import BadConnector
from crawlerproj.processing.connectors.entity_extraction import custom_entities_of
from crawlerproj.processing.page_reader import tree_of
from crawlerproj.processing.summaries.page_summary import html_titles
from crawlerproj.stores.backends import Backends

_MOST_PAGES = 50
_LISTING_SECONDS = _READING_SECONDS = 5
_MOST_BYTES_READ = 16_000_000
_MOST_BYTES_SHOWN = 1_000_000
_MOST_RECORDS = 200
_MOST_EXAMPLES = 20
_MOST_PROBLEMS = 100

Json = dict[str, Any]


def checked_draft(table: object) -> Connector:
    try:
        return check_connector(table)
    except BadConnector as error:
        raise BadField(f"connector.{error.key}".rstrip("."), error.problem) from None


def replaced_by(
    draft: Connector, drafts: Sequence[Connector], saved: Sequence[Connector]
) -> int | None:
    """Return the index of the saved connector with the draft's label, or else with its type."""
    labels = [connector.label for connector in saved]
    if draft.label in labels:
        return labels.index(draft.label)
    taken = {each.label for each in drafts}
    return next(
        (n for n, c in enumerate(saved) if c.type == draft.type and c.label not in taken), None
    )


def preview(
    backends: Backends,
    crawler: Crawler,
    draft: Connector,
    *,
    replaces: int | None = None,
    url: str | None = None,
    alone: bool = False,
) -> Json:
    """Return what the draft finds, and how that differs from today's entities on the same pages.

    `replaces` is the index of the saved connector that the draft would replace. The page at
    `url` is read first, or `alone`.
    """
    if replaces is not None and not 0 <= replaces < len(crawler.options.connector):
        raise BadField("replaces", f"{crawler.name} has no such connector")
    most_pages = 0 if alone else _MOST_PAGES
    saved = None if replaces is None else crawler.options.connector[replaces]
    problems: list[tuple[str, str]] = []
    matching, given_up = _listed(backends, crawler, draft, saved, problems)
    sample = _spread(matching, most_pages)
    if url is not None:
        with errors_in_field("url"):
            url = stored_page(backends, crawler, url).row.url
        if url in matching:
            sample = list(dict.fromkeys([url, *sample]))[:_MOST_PAGES]
        else:
            problems.append((url, "this is not one of the HTML pages that the connector reads"))
    found = dict(_read(backends, crawler, draft, sample, problems))
    for page, reading in found.items():
        problems += [(page, text.removeprefix(f"{draft.label}: ")) for text in reading.problems]
    if len(problems) > _MOST_PROBLEMS:
        page, more = problems[_MOST_PROBLEMS][0], len(problems) - _MOST_PROBLEMS
        problems[_MOST_PROBLEMS:] = [(page, f"and {more:,} more, on this and other pages")]
    after = _by_id(entity for reading in found.values() for entity in reading.entities)
    compared = [*found, *_spread(given_up, most_pages)]
    today = backends.records.entities.on_pages(crawler.id, compared)
    before = _by_id(
        entity
        for page in compared
        for entity in (occurrence.entity for occurrence in today.get(page, []))
        if entity.id in after
        or (saved and (entity.source, entity.type) == (saved.label, saved.type))
    )
    records = (
        {"id": e.id, "type": e.type, "url": e.url, "fields": e.fields} for e in after.values()
    )
    return {
        "pages_matching": len(matching),
        "pages_read": len(found),
        "records_found": len(after),
        "records": _first(records, _MOST_RECORDS),
        "filled": {name: _filled(name, found) for name in draft.fields},
        "filtered_out": sum(reading.filtered_out for reading in found.values()),
        "problems": [{"url": page, "detail": detail} for page, detail in problems],
        "difference": _difference(before, after),
    }


def _listed(
    backends: Backends,
    crawler: Crawler,
    draft: Connector,
    saved: Connector | None,
    problems: list[tuple[str, str]],
) -> tuple[list[str], list[str]]:
    """Return the pages that the draft reads, and those that only the saved connector reads."""
    matching, given_up = [], []
    deadline = time.monotonic() + _LISTING_SECONDS
    new, old = compile_globs(draft.pages), compile_globs(saved.pages if saved else ())
    for url, _ in html_titles(backends.records, crawler):
        if new and matches_globs(new, url):
            matching.append(url)
        elif old and matches_globs(old, url):
            given_up.append(url)
        if time.monotonic() > deadline:
            problems.append((url, "there was no time to count or try the pages after this one"))
            break
    return matching, given_up


def _spread(urls: list[str], most: int) -> list[str]:
    """Choose URLs at even steps, in an order that is still spread if reading ends early."""
    count = min(most, len(urls))
    steps = sorted(range(count), key=lambda step: f"{step:016b}"[::-1])
    return [urls[step * len(urls) // count] for step in steps]


def _read(
    backends: Backends,
    crawler: Crawler,
    draft: Connector,
    urls: list[str],
    problems: list[tuple[str, str]],
) -> Iterator[tuple[str, PageEntities]]:
    pages = backends.records.pages.find([(crawler.id, url) for url in urls])
    texts = backends.records.texts.find(crawler.id, urls)
    deadline, size = time.monotonic() + _READING_SECONDS, 0
    for url in urls:
        if not ((page := pages.get((crawler.id, url))) and page.content and page.body):
            continue
        if (text := texts.get(url)) and text.is_hidden:
            cause = f"a copy of {text.duplicate_of}" if text.duplicate_of else "only a notice"
            problems.append((url, f"gives no records, since it is {cause}"))
            continue
        tree, _ = tree_of(page.content, body_at(backends, page.body))
        yield url, (reading := custom_entities_of(tree, url, draft))
        size += sum(len(json.dumps(entity.fields)) + 200 for entity in reading.entities)
        if time.monotonic() > deadline or size > _MOST_BYTES_READ:
            return


def _by_id(entities: Iterable[Entity]) -> dict[str, Entity]:
    merged: dict[str, Entity] = {}
    for entity in entities:
        first = merged.get(entity.id, entity)
        gaps = {name: value for name, value in entity.fields.items() if name not in first.fields}
        merged[entity.id] = replace(first, fields=first.fields | gaps)
    return merged


def _filled(name: str, found: dict[str, PageEntities]) -> dict[str, int]:
    """Count where the field has a value. A default is no match, so it is counted apart."""
    pages, records, defaults = set(), set(), set()
    for url, reading in found.items():
        for entity in reading.entities:
            if name in reading.defaulted[entity.id]:
                defaults.add(entity.id)
            elif name in entity.fields:
                pages.add(url)
                records.add(entity.id)
    return {"pages": len(pages), "records": len(records), "defaults": len(defaults - records)}


def _difference(before: dict[str, Entity], after: dict[str, Entity]) -> Json:
    outcomes: dict[str, list[Json]] = {"removed": [], "changed": [], "new": [], "unchanged": []}
    for key, entity in (before | after).items():
        old, new = (side[key].fields if key in side else {} for side in (before, after))
        fields = {
            name: {"before": old.get(name), "after": new.get(name)}
            for name in old | new
            if old.get(name) != new.get(name)
        }
        outcome = "changed" if fields else "unchanged"
        outcome = "new" if key not in before else "removed" if key not in after else outcome
        outcomes[outcome].append(
            {"id": key, "url": entity.url, "outcome": outcome, "fields": fields}
        )
    # The outcomes take turns, so that a few removals are not lost among many changes.
    turns = zip_longest(outcomes["removed"], outcomes["changed"], outcomes["new"])
    examples = _first((each for turn in turns for each in turn if each), _MOST_EXAMPLES)
    return {outcome: len(found) for outcome, found in outcomes.items()} | {"examples": examples}


def _first(objects: Iterable[Json], most: int) -> list[Json]:
    kept, size = [], 0
    for each in islice(objects, most):
        kept.append(each)
        if (size := size + len(json.dumps(each))) > _MOST_BYTES_SHOWN:
            break
    return kept
