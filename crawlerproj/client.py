"""The Python API. Results are the objects that the commands print with --json."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from typing import Any, Self

from crawlerproj.control.operations import holds, knowledge, searching
from crawlerproj.control.operations.crawler_management import check_crawler, check_replaceable
from crawlerproj.control.operations.exporting import chunk_objects, page_objects
from crawlerproj.control.operations.lookups import find_execution, stored_body
from crawlerproj.control.operations.spider_items import select_items
from crawlerproj.control.operations.visitor_queries import frequent_queries
from crawlerproj.core.model.crawler import DEFAULT_BRAND, Crawler
from crawlerproj.core.model.errors import BadInput, CrawlerprojError
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import Options
from crawlerproj.core.model.search import SearchRequest
from crawlerproj.core.model.validation import validated
from crawlerproj.stores.backends import Backends

Json = dict[str, Any]


class Client:
    """Manages one brand's crawlers. `settings`, keyed in capitals, override the environment."""

    def __init__(
        self, brand: str = DEFAULT_BRAND, settings: Mapping[str, object] | None = None
    ) -> None:
        self._brand = brand
        self._backends = Backends(Settings.load(settings))

    def crawl(
        self, *urls: str, name: str | None = None, detach: bool = False, **options: object
    ) -> Json:
        """Save a crawler and run it; return the summary."""
        spec = check_crawler(urls, options, brand=self._brand, name=name)
        check_replaceable(self._backends.records.crawlers.find(spec.brand, spec.name))
        return self.run(self._backends.records.crawlers.save(spec).name, detach=detach)

    def run(self, name: str, *, detach: bool = False) -> Json:
        arguments = [*["--detach"] * detach, "--brand", self._brand, self._crawler(name).name]
        return self._in_a_child("run", arguments)[0]

    def read(self, url: str, **options: object) -> Json:
        """Fetch one page or document as Markdown. It needs no servers, and saves nothing."""
        from crawlerproj.engine.serverless.url_reader import read_url
        from crawlerproj.worker.assignment import off_the_loop

        checked, settings = validated(Options, options), self._backends.settings
        return off_the_loop(lambda: asyncio.run(read_url(url, checked, settings))).as_json()

    def map(self, *urls: str, **options: object) -> list[Json]:
        """Crawl a site for its `{url, title}`, and save no crawler."""
        spec = check_crawler(urls, options, brand=self._brand, name=None)
        flags = []
        for key, value in spec.options.model_dump(mode="json", exclude_defaults=True).items():
            name = key.replace("_", "-")
            if isinstance(value, bool):
                flags.append(f"--{name}" if value else f"--no-{name}")
            else:
                flags += [f"--{name}={v}" for v in (value if isinstance(value, list) else [value])]
        return self._in_a_child("map", [*flags, *spec.urls])

    def try_login(self, name: str) -> Json:
        """Log in and open the first start URL. Return `{ok, steps}`, and store nothing."""
        from crawlerproj.engine.logins.trial import try_login
        from crawlerproj.worker.assignment import off_the_loop

        return off_the_loop(lambda: try_login(self._backends, self._crawler(name))).as_json()

    def tasks(self, name: str) -> Iterator[Json]:
        """Yield the outcome of each URL in the latest execution."""
        execution = find_execution(self._backends, self._crawler(name))
        return (row.as_json() for row in self._backends.records.rows.of_execution(execution.id))

    def pages(self, name: str, *, markdown: bool = False) -> Iterator[Json]:
        """Yield the stored pages, with their text."""
        return page_objects(self._backends, self._crawler(name), markdown=markdown)

    def chunks(self, name: str) -> Iterator[Json]:
        """Yield the sections of the stored pages, with ids and hashes for a vector store."""
        return chunk_objects(self._backends, self._crawler(name))

    def items(self, name: str, *, execution: str | int | None = None) -> Iterator[Json]:
        """Yield the `{url, item}` of the crawler's spider. `execution` is an id or a number."""
        wanted = None if execution is None else str(execution)
        selection = select_items(self._backends, self._crawler(name), wanted)
        return (item.as_json() for item in selection.read(self._backends))

    def body(self, name: str, url: str) -> bytes:
        return stored_body(self._backends, self._crawler(name), url)

    def entities(self, name: str, *, type: str | None = None) -> Iterator[Json]:
        found = knowledge.entities(self._backends, self._crawler(name), type=type)
        return map(knowledge.entity_as_json, found)

    def preview(
        self, name: str, connector: Json, *, replaces: int | None = None, url: str | None = None
    ) -> Json:
        """Try a connector on stored pages, and save nothing. `replaces` counts from 0."""
        from crawlerproj.control.operations.connector_preview import checked_draft, preview

        draft = checked_draft(connector)
        return preview(self._backends, self._crawler(name), draft, replaces=replaces, url=url)

    def search(
        self,
        name: str,
        query: str,
        *,
        limit: int = 10,
        type: str | None = None,
        language: str | None = None,
        under: str | None = None,
    ) -> list[Json]:
        request = SearchRequest(query, limit, type=type, language=language, under=under)
        hits = searching.search(self._backends, self._crawler(name), request)
        return list(map(searching.hit_as_json, hits))

    def queries(
        self, name: str, *, limit: int = 20, days: int | None = None, found_nothing: bool = False
    ) -> list[Json]:
        """Return what visitors searched for most, or only what found nothing."""
        return frequent_queries(
            self._backends, self._crawler(name), limit=limit, days=days, found_nothing=found_nothing
        )

    def changes(self, name: str, *, after: int = 0, entities: bool = False) -> Iterator[Json]:
        feed = self._backends.records.changes
        found = feed.after(self._crawler(name).id, after, entities=bool(entities))
        return (change.as_json() for change in found)

    def held(self, name: str) -> list[Json]:
        """Return the losses of entities and values that a guard holds back."""
        return holds.list_holds(self._backends, self._crawler(name))

    def confirm(self, name: str, hold: str | None = None) -> Json:
        """Apply one hold, or all that the guards hold back. Return the latest summary."""
        return self._decide("confirm", name, hold)

    def discard(self, name: str, hold: str | None = None) -> Json:
        """Keep the old values of one hold, or of all. Return the latest summary."""
        return self._decide("discard", name, hold)

    def alerts(self, name: str) -> list[Json]:
        """Return the open incidents, and then the past alerts."""
        return [a.as_json() for a in self._backends.records.alerts.all(self._crawler(name).id)]

    def close(self) -> None:
        self._backends.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _crawler(self, name: str) -> Crawler:
        return self._backends.records.crawlers.get(self._brand, name)

    def _decide(self, command: str, name: str, hold: str | None) -> Json:
        crawler = self._crawler(name)
        which = [holds.find_hold(self._backends, crawler, hold).subject.id] if hold else []
        return self._in_a_child(command, ["--brand", self._brand, crawler.name, *which])[0]

    def _in_a_child(self, name: str, arguments: list[str]) -> list[Json]:
        """Run a command that crawls. Twisted's reactor can run only once in each process."""
        command = [sys.executable, "-P", "-m", "crawlerproj", name, "--json", *arguments]
        with subprocess.Popen(
            command,
            env=os.environ | self._backends.settings.for_a_child(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as child:
            try:
                output, messages = child.communicate()
            except BaseException:
                child.terminate()  # The child drains, and pauses the execution.
                child.communicate()
                raise
        if not output:
            cause = messages.decode(errors="replace").strip().rpartition("crawlerproj: ")[2]
            raise (BadInput if child.returncode == BadInput.exit_code else CrawlerprojError)(cause)
        return [json.loads(line) for line in output.splitlines()]
