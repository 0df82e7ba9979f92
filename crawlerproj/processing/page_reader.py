"""Extracts the text and the entities of one stored body."""

import logging
from functools import cached_property
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.media_types import HTML_TYPES
from crawlerproj.core.extract.sitemap_parser import is_feed_or_sitemap
from crawlerproj.core.model.errors import Unavailable
from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import Options
from crawlerproj.core.model.page import Content, Extraction
from crawlerproj.core.policy.urls import target_of
from crawlerproj.processing.connectors import entities_of
from crawlerproj.processing.documents import DocumentReader, can_read
from crawlerproj.processing.lists import is_list
from crawlerproj.processing.text.headings import headings_of
from crawlerproj.processing.text.main_text import main_content
from crawlerproj.processing.text.markdown import main_markdown
from crawlerproj.processing.text.owner_selectors import apply_selectors
from crawlerproj.processing.text.plain_text import plain_text
from crawlerproj.processing.text.repeats import NO_TEMPLATE, Template
from crawlerproj.processing.text.storable import MOST_CHARACTERS

logger = logging.getLogger(__name__)
_DEFAULTS = Options()


class PageReader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def read(
        self,
        url: str,
        content: Content,
        body: bytes,
        options: Options = _DEFAULTS,
        template: Template = NO_TEMPLATE,
    ) -> Extraction:
        """Return the page's text and entities. A bug in a parser fails only this page."""
        extraction = Extraction(content.title, content.description, language=content.language)
        try:
            self._fill(extraction, url, content, body, options, template)
        except (KeyboardInterrupt, SystemExit, Unavailable):
            raise
        except BaseException as error:  # A panic in a native parser is not an Exception.
            logger.debug("Could not read %s.", url, exc_info=error)
            extraction.problems.append(("internal", type(error).__name__))
        if len(extraction.text) >= MOST_CHARACTERS and "truncated" not in dict(extraction.problems):
            extraction.problems.append(
                ("truncated", f"only {MOST_CHARACTERS:,} characters are kept")
            )
        return extraction

    def close(self) -> None:
        if "_documents" in vars(self):
            self._documents.close()

    def _fill(
        self,
        extraction: Extraction,
        url: str,
        content: Content,
        body: bytes,
        options: Options,
        template: Template,
    ) -> None:
        if content.content_type in HTML_TYPES:
            tree, utf8 = tree_of(content, body)
            # The owner's selectors have to see the page as it was served.
            has_selectors = options.keep_selectors or options.drop_selectors
            found = entities_of(tree, utf8, url, options.connector, may_rewrite=not has_selectors)
            extraction.entities, extraction.defaulted = found.entities, found.defaulted
            extraction.filtered_out = found.filtered_ids
            extraction.problems = [("entities", text) for text in found.problems]
            apply_selectors(tree, options)
            main = main_content(tree, url, template)
            extraction.text, extraction.block_keys = main.text, main.block_keys
            extraction.headings = headings_of(main)
            extraction.is_list = is_list(tree, main.text, [url, content.canonical_url or url])
            return
        if can_read(content.content_type):
            document = self._documents.read(body, content.content_type)
            extraction.title, extraction.text = document.title, document.text
            extraction.facts = document.facts
            if problem := document.problem:
                extraction.problems.append((problem.reason, problem.detail))
        else:
            extraction.text = plain_text(body, content.content_type, content.charset)
            extraction.is_list = is_feed_or_sitemap(body[:4096])
        if content.title:  # Only an image has a title here, which is its alt text.
            extraction.facts["alt"] = extraction.title = content.title
            extraction.text = f"{content.title}\n\n{extraction.text}".strip()
        name = target_of(url).partition("?")[0].rstrip("/").rpartition("/")[2]
        extraction.title = extraction.title or unquote(name).replace("\0", "")[:200] or None

    @cached_property
    def _documents(self) -> DocumentReader:
        settings = self._settings
        return DocumentReader(
            seconds=settings.document_seconds,
            memory_bytes=settings.document_memory_bytes,
            ocr=settings.ocr,
            ocr_languages=settings.ocr_languages,
        )


def tree_of(content: Content, body: bytes) -> tuple[LexborHTMLParser, bytes]:
    utf8, _ = as_utf8(body, content.charset and f"charset={content.charset}")
    return parse(utf8, safe_to_parse=content.safe_to_parse), utf8


def markdown_of(
    url: str, content: Content, body: bytes, options: Options, template: Template
) -> str | None:
    """Return the page's main content as Markdown, or None if the page is not HTML."""
    if content.content_type not in HTML_TYPES:
        return None
    tree, _ = tree_of(content, body)
    apply_selectors(tree, options)
    return main_markdown(tree, url, template)
