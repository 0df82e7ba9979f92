"""Runs the built-in and the custom connectors on one page."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.extract.html_tree import base_of, copy_of
from crawlerproj.core.model.connector import Connector
from crawlerproj.core.policy.scope import applies
from crawlerproj.processing.connectors import faqs, json_ld, microdata, schema_org
from crawlerproj.processing.connectors.collector import EntityCollector, LimitReached, PageEntities
from crawlerproj.processing.connectors.item_graph import Graph
from crawlerproj.processing.connectors.questions import marks_in

CUSTOM_CPU_SECONDS = 2.0

logger = logging.getLogger(__name__)


def entities_of(
    tree: LexborHTMLParser,
    utf8: bytes,
    url: str,
    connectors: Sequence[Connector],
    *,
    may_rewrite: bool = False,
) -> PageEntities:
    """Return the entities of the page at the normalized `url`.

    Errors are returned as problems, never raised. The elements of `tree` are left unchanged,
    unless `may_rewrite` allows making them what a browser shows.
    """
    collector = EntityCollector(url)
    # Custom connectors run first, in case the page has more entities than are kept.
    if custom := [connector for connector in connectors if applies(connector, url)]:
        with _isolate_errors("connectors", collector):
            _add_custom(tree, custom, collector)
    lowered = utf8.lower()
    has_json_ld, has_microdata = b"ld+json" in lowered, b"itemtype" in lowered
    if has_json_ld or has_microdata:
        graph = Graph(base_of(tree, url), collector)
        if has_json_ld:
            with _isolate_errors("JSON-LD", collector):
                for node in json_ld.nodes_of(tree, utf8, collector):
                    graph.add(node)
        if has_microdata:
            with _isolate_errors("microdata", collector):
                for node in microdata.nodes_of(tree, graph.base, collector):
                    graph.add(node)
        with _isolate_errors("FAQs", collector):
            faqs.add_from_schema_org(graph, collector)
        with _isolate_errors("schema.org", collector):
            schema_org.add_entities(graph, collector)
    if marks := marks_in(lowered):
        with _isolate_errors("FAQs", collector):
            faqs.add_from_html(tree if may_rewrite else copy_of(tree), marks, collector)
    return collector.found()


def custom_entities_of(tree: LexborHTMLParser, url: str, connector: Connector) -> PageEntities:
    """Return what one connector finds, without the built-in ones."""
    collector = EntityCollector(url)
    with _isolate_errors("connectors", collector):
        _add_custom(tree, [connector], collector)
    return collector.found()


def _add_custom(
    tree: LexborHTMLParser, connectors: list[Connector], collector: EntityCollector
) -> None:
    from crawlerproj.processing.connectors import custom

    root, base = custom.document_of(tree), base_of(tree, collector.url)
    end = time.thread_time() + CUSTOM_CPU_SECONDS
    for done, connector in enumerate(connectors):
        share = (end - time.thread_time()) / (len(connectors) - done)
        with _isolate_errors(connector.label, collector):
            custom.add_entities(connector, root, base, share, collector)


@contextmanager
def _isolate_errors(source: str, collector: EntityCollector) -> Iterator[None]:
    """Report an error in one source as a problem, and keep the entities found so far."""
    collector.begin_source()
    try:
        yield
    except LimitReached as limit:
        collector.report_limit(f"{source:.100}: {limit}")
    except Exception as error:
        logger.debug("Could not read %s", source, exc_info=True)
        collector.report_limit(f"{source:.100}: failed with {type(error).__name__}: {error}")
