"""Makes one Markdown text of a page or a document, with its title as the first heading."""

import re
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.model.options import Options
from crawlerproj.core.model.page import Content
from crawlerproj.processing.page_reader import PageReader, markdown_of
from crawlerproj.processing.text.repeats import NO_TEMPLATE, Template

_MARKUP = re.compile(r"[\\`*\[\]<]")


class PageMarkdown(NamedTuple):
    title: str | None
    markdown: str
    has_text: bool
    problems: Sequence[tuple[str, str]] = ()


def page_as_markdown(
    url: str,
    content: Content,
    body: bytes,
    options: Options,
    settings: Settings,
    template: Template = NO_TEMPLATE,
) -> PageMarkdown:
    if (text := markdown_of(url, content, body, options, template)) is not None:
        return titled(content.title, text)
    with closing(PageReader(settings)) as reader:
        extraction = reader.read(url, content, body)
    return titled(extraction.title, extraction.text)._replace(problems=extraction.problems)


def titled(title: str | None, text: str) -> PageMarkdown:
    """Put the title above the text, unless the text opens with a heading that is a part of it."""
    text = text.strip("\n")
    first, _, rest = text.partition("\n")
    if not title or (first.startswith("# ") and first[2:].casefold() in title.casefold()):
        return PageMarkdown(title, text, bool(text.strip()))
    heading = _MARKUP.sub(r"\\\g<0>", " ".join(title.split()))
    below = rest.lstrip("\n") if first.strip() == title else text
    return PageMarkdown(title, f"# {heading}\n\n{below}".rstrip(), bool(text.strip()))
