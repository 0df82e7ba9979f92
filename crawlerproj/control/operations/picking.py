"""What the connector editor asks about stored pages. Nothing is saved, and no site is asked."""

import time
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any

from crawlerproj.control.operations.conflicts import BadField, Conflict
from crawlerproj.control.operations.lookups import body_at, stored_page
from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.model.crawler import Crawler
from crawlerproj.core.model.errors import BadInput, NotFound
from crawlerproj.core.policy.scope import compile_globs, matches_globs
from crawlerproj.processing.connectors import expressions
from crawlerproj.processing.connectors.collector import LimitReached
from crawlerproj.processing.connectors.custom import document_of
from crawlerproj.processing.connectors.picking.nodes import (
    Node,
    NumberedPage,
    elements_matching,
    nodes_matching,
)
from crawlerproj.processing.connectors.picking.page_groups import (
    numbered_groups,
)
from crawlerproj.processing.connectors.picking.picks import Click, spread
from crawlerproj.processing.page_reader import tree_of
from crawlerproj.processing.summaries.page_summary import PageSummary, html_titles
from crawlerproj.stores.backends import Backends

_MOST_PAGES = 100_000
_MOST_GROUPS = 12
_SISTERS = 12
_READING_SECONDS = 1.5
_CPU_SECONDS = 5.0
_MOST_MARKS = 500


def html_pages(
    backends: Backends, crawler: Crawler, globs: Sequence[str] = (), words: str = ""
) -> Iterator[tuple[str, str | None]]:
    """Yield the URL and title of the stored pages that match a glob and have all the words."""
    pattern, wanted = compile_globs(globs), words.casefold().split()
    pages: Iterator[tuple[str, str | None]]
    pages = islice(html_titles(backends.records, crawler), _MOST_PAGES)
    for word in wanted:
        pages = filter(partial(_has_word, word), pages)
    return (page for page in pages if pattern is None or matches_globs(pattern, page[0]))


def _has_word(word: str, page: tuple[str, str | None]) -> bool:
    return word in page[0].casefold() or word in (page[1] or "").casefold()


def sister_groups(backends: Backends, crawler: Crawler, url: str | None) -> list[dict[str, Any]]:
    """Return the largest groups of sister pages and paged lists, or those that have `url`."""
    summary = PageSummary.find(backends.records, crawler)
    if summary:
        (urls, titles), groups = summary.stored.part("html"), summary.stored.part("groups")
    else:
        pages = dict(html_pages(backends, crawler))
        urls, titles, groups = list(pages), list(pages.values()), numbered_groups(list(pages))
    if url is not None and url not in urls:
        return []
    wanted = None if url is None else urls.index(url)
    found: dict[bool, list[dict[str, Any]]] = {False: [], True: []}
    for globs, is_list, packed in groups:
        members = array("I", packed)
        if len(found[is_list]) < _MOST_GROUPS and (wanted is None or wanted in members):
            first = {"url": urls[members[0]], "title": titles[members[0]]}
            found[is_list].append(
                {"pages": globs, "count": len(members), **first, "is_list": is_list}
            )
    return found[False] + found[True]


def numbered_page(backends: Backends, crawler: Crawler, url: str) -> NumberedPage:
    page = stored_page(backends, crawler, url)
    assert page.content and page.body
    if page.content.content_type not in HTML_TYPES:
        raise BadInput(f"connectors read HTML, not {page.content.content_type}")
    tree, _ = tree_of(page.content, body_at(backends, page.body))
    try:
        return NumberedPage(page.row.url, document_of(tree), page.content.hash)
    except LimitReached as limit:
        raise BadInput(f"connectors are {limit}") from None


def clicks_and_sisters(
    backends: Backends,
    crawler: Crawler,
    globs: Sequence[str],
    named: Sequence[tuple[str, str | None, str | None]],
) -> tuple[list[Click], list[NumberedPage]]:
    """Find each (URL, version, node), and read a sample of the other pages that match a glob."""
    urls = dict.fromkeys(url for url, _, _ in named)
    pages = {url: numbered_page(backends, crawler, url) for url in urls}
    clicks = []
    for url, version, name in named:
        if version not in (None, pages[url].version):
            raise Conflict(f"{url} has changed since you picked on it; pick the value again")
        clicks.append(Click(pages[url], None if name is None else pages[url].node_named(name)))
    others = [url for url, _ in html_pages(backends, crawler, globs) if url not in pages]
    sisters, until = [], time.monotonic() + _READING_SECONDS
    for url in spread(others, _SISTERS):
        with suppress(BadInput, NotFound):  # It is too large, or was removed a moment ago.
            sisters.append(numbered_page(backends, crawler, url))
        if len(sisters) > 2 and time.monotonic() > until:
            break
    return clicks, sisters


@contextmanager
def bounded(**selectors: str | None) -> Iterator[None]:
    """Check the caller's selectors, and limit the time that all selectors may take."""
    for key, select in selectors.items():
        try:
            if select is not None:
                expressions.selector(select)
        except ValueError as error:
            raise BadField(key, str(error)) from None
    expressions.allow(_CPU_SECONDS)
    try:
        yield
    except LimitReached:
        raise BadInput("selectors take too long on this page") from None
    finally:
        expressions.allow(float("inf"))


def marks(page: NumberedPage, each: str | None, fields: Mapping[str, tuple[str, bool]]) -> Any:
    """Name the items, and the nodes that each field's (selector, all) reads."""
    with bounded(each=each, **{f"fields.{name}": rule[0] for name, rule in fields.items()}):
        items = elements_matching(each, page.root) if each else []
        scopes = items[:_MOST_MARKS] if each else [page.root]
        return {
            "item_count": len(items),
            "items": [page.name_of(Node(item)) for item in items[:_MOST_MARKS]],
            "fields": {
                name: [
                    page.name_of(node)
                    for scope in scopes
                    for node in islice(nodes_matching(select, scope), 50 if every else 1)
                ]
                for name, (select, every) in fields.items()
            },
        }
