"""The commands `search`, `entities`, `changes`, `problems` and `preview`."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

from crawlerproj.cli.context import named_crawler
from crawlerproj.cli.terminal import safe, say, show, show_fields, show_json, show_table
from crawlerproj.control.operations import knowledge, searching
from crawlerproj.core.model.change import Change
from crawlerproj.core.model.connector import Connector
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.entity import Entity
from crawlerproj.core.model.environment import program
from crawlerproj.core.model.errors import NotFound
from crawlerproj.core.model.execution import iso
from crawlerproj.core.model.search import Hit, SearchRequest
from crawlerproj.processing.embedding.progress import pages_to_embed
from crawlerproj.processing.entities.warnings import entity_warnings
from crawlerproj.stores.backends import Backends


def search(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    query = " ".join(arguments.query)
    filters = {name: getattr(arguments, name) for name in ("type", "language", "under")}
    hits = searching.search(backends, crawler, SearchRequest(query, arguments.limit, **filters))
    for hit in hits:
        if arguments.json:
            show_json(searching.hit_as_json(hit))
        else:
            kind = f"  [{hit.type}]" if hit.entity else ""
            place = [hit.title or hit.url, *(h for h in hit.headings[-1:] if h not in hit.title)]
            show(f"{' > '.join(place)}{kind}\n  {hit.link}")
            _show_snippet(hit)
    if not hits:
        say("Nothing was found.")
    if not note_backlog(backends, crawler):
        _note_embedding(backends, crawler)
    return 0


def _note_embedding(backends: Backends, crawler: Crawler) -> None:
    if left := pages_to_embed(backends.records, backends.settings, crawler.id):
        sys.stdout.flush()
        say(
            f"Pages found by keywords, but not yet by meaning: {left:,}. A worker embeds them, or: "
            f"{program()} process {crawler.reference}"
        )


def _show_snippet(hit: Hit) -> None:
    text = safe(hit.snippet)  # This keeps the length, so the highlight offsets stay valid.
    for start, end in reversed(hit.highlights if sys.stdout.isatty() else []):
        text = f"{text[:start]}\x1b[1m{text[start:end]}\x1b[0m{text[end:]}"
    encoding = sys.stdout.encoding or "utf-8"
    print(f"  {text}\n".encode(encoding, "replace").decode(encoding))


def entities(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    if not _show_entities(knowledge.entities(backends, crawler, type=arguments.type), arguments):
        of_a_type = f" of type {arguments.type}" if arguments.type else ""
        say(f"{crawler.name} has no entities{of_a_type}.")
    if not note_backlog(backends, crawler):
        for warning in entity_warnings(backends.records, crawler):
            say(warning)
    return 0


def _show_entities(found: Iterable[Entity], arguments: Namespace) -> int:
    count = 0
    for entity in found:
        count += 1
        if arguments.json:
            show_json(knowledge.entity_as_json(entity))
            continue
        show(f"{entity.type} {entity.id}  {entity.url}")
        show_fields(entity.fields)
        for name, ids in entity.references.items():
            show(f"  {name} -> {' '.join(ids)}")
    return count


def changes(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    found = backends.records.changes.after(crawler.id, arguments.after, entities=arguments.entities)
    if arguments.json:
        for change in found:
            show_json(change.as_json())
    elif arguments.entities:
        if not sum(map(_show_entity_change, found)):
            say("No changes.")
    elif not show_table(
        ["ID", "AT", "OUTCOME", "URL"], ((c.id, iso(c.at), c.outcome, c.url) for c in found)
    ):
        say("No changes.")
    note_backlog(backends, crawler)
    return 0


def _show_entity_change(change: Change) -> bool:
    what = f"{change.outcome} {change.type} {change.entity}"
    show(f"{change.id}  {iso(change.at)}  {what}  {change.url}")
    for name, sides in (change.fields or {}).items():
        assert isinstance(sides, dict)
        before, after = (json.dumps(side, ensure_ascii=False)[:200] for side in sides.values())
        show(f"  {name}: {before} -> {after}")
    return True


def problems(arguments: Namespace) -> int:
    backends, crawler = named_crawler(arguments)
    found = backends.records.texts.problems(crawler.id)
    if arguments.json:
        for problem in found:
            show_json(knowledge.problem_as_json(problem))
    elif not show_table(["URL", "REASON", "DETAIL"], found):
        say("Every page that was processed could be read.")
    note_backlog(backends, crawler)
    return 0


def preview(arguments: Namespace) -> int:
    from crawlerproj.control.operations import stored_bodies
    from crawlerproj.control.operations.operator_files import read_crawlers_file

    backends, crawler = named_crawler(arguments)
    connectors = crawler.options.connector
    if arguments.file:
        specs = read_crawlers_file(Path(arguments.file), arguments.brand)
        if not (own := [s for s in specs if (s.brand, s.name) == (crawler.brand, crawler.name)]):
            raise NotFound(f"{arguments.file} has no crawler named {crawler.name}")
        connectors = own[0].options.connector
    for url, reading in stored_bodies.preview(backends, crawler, connectors, arguments.url):
        count = _show_entities(reading.entities, arguments)
        sys.stdout.flush()
        say("\n  ".join([f"{url}: {count:,} found", *(detail for _, detail in reading.problems)]))
    for connector in connectors:
        _summarise_preview(backends, crawler, connector, connectors, arguments.url)
    return 0


def _summarise_preview(
    backends: Backends,
    crawler: Crawler,
    draft: Connector,
    drafts: Sequence[Connector],
    url: str | None,
) -> None:
    from crawlerproj.control.operations import connector_preview

    replaces = connector_preview.replaced_by(draft, drafts, crawler.options.connector)
    found = connector_preview.preview(
        backends, crawler, draft, replaces=replaces, url=url, alone=bool(url)
    )
    if not found["pages_read"]:
        return
    say(
        f"\n{draft.label}: {found['records_found']:,} found and {found['filtered_out']:,} filtered "
        f"out, on {found['pages_read']:,} of {found['pages_matching']:,} pages"
    )
    for name, filled in found["filled"].items():
        defaults = f"; the default in {filled['defaults']:,}" if filled["defaults"] else ""
        say(f"  {name}: filled in {filled['records']:,}, on {filled['pages']:,} pages{defaults}")
    for problem in found["problems"][:10]:
        say(f"  {problem['url']}: {problem['detail']}")
    if (more := len(found["problems"]) - 10) > 0:
        say(f"  and {more:,} more problems")
    counts = dict(found["difference"])
    examples = counts.pop("examples")
    say("Against today's entities: " + ", ".join(f"{n:,} {name}" for name, n in counts.items()))
    for example in [each for each in examples if each["outcome"] != "new"][:5]:
        say(f"  {example['outcome']} {example['id']}  {example['url']}")
        for name, value in example["fields"].items() if example["outcome"] == "changed" else ():
            say(f"    {name}: {value['before']!r:.80} -> {value['after']!r:.80}")


def note_backlog(backends: Backends, crawler: Crawler) -> bool:
    if waiting := backends.records.marks.count(crawler.id):
        sys.stdout.flush()
        say(
            f"Pages not processed yet: {waiting:,}. A worker does that, or: "
            f"{program()} process {crawler.reference}"
        )
    return waiting > 0
