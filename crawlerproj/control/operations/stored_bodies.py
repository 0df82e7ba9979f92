"""Reads stored bodies on demand, with no request to the site."""

import contextlib
from collections.abc import Iterator, Sequence
from itertools import islice

from crawlerproj.control.operations.lookups import body_at, stored_page
from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.model.connector import Connector
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import BadInput, NotFound
from crawlerproj.core.model.page import Extraction, Page
from crawlerproj.core.policy.scope import applies
from crawlerproj.processing.connectors import entities_of
from crawlerproj.processing.page_reader import PageReader, markdown_of, tree_of
from crawlerproj.stores.backends import Backends

_PAGES_PREVIEWED = 3


def text_of(backends: Backends, crawler: Crawler, typed_url: str, *, markdown: bool) -> Extraction:
    page = stored_page(backends, crawler, typed_url)
    assert page.content and page.body
    url, body = page.row.url, body_at(backends, page.body)
    options = crawler.options.model_copy(update={"connector": ()})  # Only the text is wanted.
    template = backends.records.site_blocks.templates(crawler.id, [url])[url]
    if markdown and (text := markdown_of(url, page.content, body, options, template)) is not None:
        return Extraction(text=text)
    with contextlib.closing(PageReader(backends.settings)) as reader:
        return reader.read(url, page.content, body, options, template)


def preview(
    backends: Backends, crawler: Crawler, connectors: Sequence[Connector], typed_url: str | None
) -> Iterator[tuple[str, Extraction]]:
    """Yield what the connectors find on the given page.

    Without a URL, use the first few stored pages that each connector applies to.
    """
    if typed_url:
        pages = [stored_page(backends, crawler, typed_url)]
    elif not connectors:
        raise BadInput(
            f"{crawler.name} has no connector; give a URL to see its FAQs and schema.org items"
        )
    else:
        pages = _samples(backends, crawler, connectors)
    for page in pages:
        assert page.content and page.body
        if page.content.content_type not in HTML_TYPES:
            raise BadInput(f"connectors read HTML, not {page.content.content_type}")
        tree, utf8 = tree_of(page.content, body_at(backends, page.body))
        found = entities_of(tree, utf8, page.row.url, connectors)
        problems = [("entities", text) for text in found.problems]
        sources = {entity.source for entity in found.entities}
        problems += [
            ("entities", f"{connector.label} matches nothing here")
            for connector in connectors
            if applies(connector, page.row.url) and connector.label not in sources
        ]
        yield page.row.url, Extraction(entities=found.entities, problems=problems)


def _samples(backends: Backends, crawler: Crawler, connectors: Sequence[Connector]) -> list[Page]:
    samples: dict[str, Page] = {}
    for connector in connectors:
        fitting = (
            page
            for page in backends.records.pages.stored(crawler.id)
            if page.content
            and page.content.content_type in HTML_TYPES
            and applies(connector, page.row.url)
        )
        if not (found := list(islice(fitting, _PAGES_PREVIEWED))):
            raise NotFound(f"no stored page of {crawler.name} matches {', '.join(connector.pages)}")
        samples |= {page.row.url: page for page in found}
    return list(samples.values())
