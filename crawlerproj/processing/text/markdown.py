"""Writes a page's main content as CommonMark, with GFM tables.

html-to-markdown is not used: it can turn crawled text into live HTML, and drops deep content.
"""

import re
from dataclasses import dataclass, replace
from itertools import groupby
from urllib.parse import quote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.html_tree import base_of
from crawlerproj.core.extract.visible_text import (
    BLOCKS,
    LISTS,
    PREFORMATTED,
    SPACED,
    STRUCK,
    STRUCK_MARK,
    Skipped,
    preformatted_text,
    text_of,
)
from crawlerproj.core.policy.urls import resolve
from crawlerproj.processing.text import markdown_syntax as syntax
from crawlerproj.processing.text.image_sources import is_fallback, sources_of
from crawlerproj.processing.text.main_text import main_content
from crawlerproj.processing.text.markdown_syntax import Inline, Span
from crawlerproj.processing.text.repeats import NO_TEMPLATE, Template
from crawlerproj.processing.text.rewrites.code_blocks import language_of
from crawlerproj.processing.text.storable import MOST_CHARACTERS

_EMPHASIS = {"b": "**", "strong": "**", "em": "*", "i": "*"}
_CODE = frozenset({"code", "kbd", "samp", "tt"})
_IN_CODE = _CODE | {*_EMPHASIS, "span", "var"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_ONLY_IN_LAYOUT_TABLES = "td table, td h1, td h2, td pre"
_DEEPEST = 100  # Anything deeper is plain paragraphs.
_INDENT_DEPTH = 6  # Indenting copies every line, so it counts as several levels.
_WIDEST_SPAN = 20


@dataclass(frozen=True, slots=True)
class _Block:
    text: str
    prefix: str = ""
    is_prose: bool = True  # Paragraphs and headings are prose.
    is_list: bool = False


@dataclass(frozen=True, slots=True)
class _Within:
    emphasis: bool = False  # Nested marks are too easily misread, so the outer ones win.
    link: bool = False
    cell: bool = False
    struck: bool = False


_Piece = Inline | _Block


def main_markdown(tree: LexborHTMLParser, url: str, template: Template = NO_TEMPLATE) -> str:
    """Return the main content as Markdown. This rewrites `tree` as a browser shows it."""
    base = base_of(tree, url)
    main = main_content(tree, url, template)
    return _Converter(base, main.skipped).convert(main.root) if main.root else ""


class _Converter:
    def __init__(self, base: str, skipped: Skipped) -> None:
        self.base, self.skipped = base, skipped
        self.room_for_urls = MOST_CHARACTERS // 2

    def convert(self, root: LexborNode) -> str:
        return syntax.capped(_document(_blocks(self._children(root, _Within(), 0))))

    def _children(self, node: LexborNode, within: _Within, depth: int) -> list[_Piece]:
        if depth > _DEEPEST:
            lines = text_of(node, self.skipped).split("\n")
            return [*(block for line in lines for block in _blocks([syntax.escaped(line)]))]
        children = node.iter(include_text=True)
        return [piece for child in children for piece in self._node(child, within, depth + 1)]

    def _node(self, node: LexborNode, within: _Within, depth: int) -> list[_Piece]:
        tag = node.tag or ""
        if node.is_text_node and node.mem_id not in self.skipped:
            text = syntax.escaped(node.text_content or "")
            return [Span(STRUCK_MARK, text) if within.struck else text]
        if not node.is_element_node or node.mem_id in self.skipped:
            return [_Block("")] if tag in BLOCKS else []
        if tag == "br":
            return ["\n"]
        if tag == "img":
            return [] if is_fallback(node) else [self._image(node)]
        if tag in STRUCK:
            return self._children(node, replace(within, struck=True, emphasis=True), depth)
        if tag == "a" and not within.link:
            return self._link(node, within, depth)
        if tag in _EMPHASIS and not within.emphasis:
            mark = _EMPHASIS[tag]
            inner = self._children(node, replace(within, emphasis=True), depth)
            inlines = [piece for piece in inner if not isinstance(piece, _Block)]
            return inner if len(inlines) < len(inner) else [Span(mark, syntax.joined(inlines))]
        if (
            tag in _CODE
            and not within.struck
            and all(each.tag in _IN_CODE for each in node.traverse())
        ):
            return [_code(node.text(), within)]
        if tag in PREFORMATTED:
            return [" ", _code(node.text(), within), " "] if within.cell else [_code_block(node)]
        if not within.cell and (blocks := self._structure(node, within, depth)):
            return [*blocks]
        inner = self._children(node, within, depth)
        if tag in _HEADINGS and not within.cell and all(map(_is_prose, inner)):
            return [_Block(_one_line(inner), _HEADINGS[tag])]
        if tag in BLOCKS:
            return [*_blocks(inner)] or [_Block("")]
        return [" ", *inner, " "] if tag in SPACED else inner

    def _structure(self, node: LexborNode, within: _Within, depth: int) -> list[_Block]:
        if node.tag in LISTS:
            return [self._list(node, within, depth + _INDENT_DEPTH)]
        if node.tag == "blockquote":
            text = _document(_blocks(self._children(node, within, depth + _INDENT_DEPTH)))
            return [_Block(text and syntax.indented(text, "> ", "> "), is_prose=False)]
        if node.tag == "table" and not node.css_first(_ONLY_IN_LAYOUT_TABLES):
            return self._table(node, replace(within, cell=True), depth + 3)
        return [_Block("***", is_prose=False)] if node.tag == "hr" else []

    def _list(self, node: LexborNode, within: _Within, depth: int) -> _Block:
        items: list[list[_Piece]] = []
        for child in node.iter(include_text=True):
            if child.tag == "li" or not items:
                items.append([])
            items[-1] += self._node(child, within, depth)
        lines = []
        texts = filter(None, (_document(_blocks(item), tight=True) for item in items))
        for number, text in enumerate(texts, _number(node, "start")):
            marker = f"{number}. " if node.tag == "ol" else "- "
            lines.append(syntax.indented(text, marker, " " * len(marker)))
        return _Block("\n".join(lines), is_prose=False, is_list=True)

    def _table(self, node: LexborNode, within: _Within, depth: int) -> list[_Block]:
        rows: list[list[str]] = []
        spanned: dict[int, int] = {}  # This maps a column to the row at which its rowspan ends.
        for number, row in enumerate(node.css("tr")):
            cells: list[str] = []
            for cell in (child for child in row.iter() if child.is_element_node):
                while spanned.get(len(cells), 0) > number and len(cells) < _WIDEST_SPAN:
                    cells.append("")
                text = _one_line(self._node(cell, within, depth))
                for offset in range(min(_number(cell, "colspan") or 1, _WIDEST_SPAN)):
                    spanned[len(cells)] = number + _number(cell, "rowspan")
                    cells.append("" if offset else text)
            if any(cells) and row.mem_id not in self.skipped:
                rows.append(cells)
        captions = [child for child in node.iter() if child.tag == "caption"]
        blocks = _blocks([piece for each in captions for piece in self._node(each, within, depth)])
        return [*blocks, _Block(syntax.table(rows) if rows else "", is_prose=False)]

    def _link(self, node: LexborNode, within: _Within, depth: int) -> list[_Piece]:
        href = node.attrs.get("href")
        inner = self._children(node, replace(within, link=True), depth)

        def linked(markdown: str) -> str:
            before, label, after = syntax.trimmed(markdown)
            url = self._url(href) if label and href is not None else None
            return f"{before}[{label}]({url}){after}" if url else markdown

        inlines = [piece for piece in inner if not isinstance(piece, _Block)]
        if len(inlines) < len(inner):
            blocks = _blocks(inner)
            return [replace(b, text=linked(b.text)) if b.is_prose else b for b in blocks] or [" "]
        label = syntax.joined(inlines)
        return inner if (link := linked(label)) == label else [link]

    def _image(self, node: LexborNode) -> str:
        description = syntax.escaped(node.attrs.get("alt") or "").strip()
        url = next(filter(None, map(self._url, sources_of(node))), None)
        return f"![{description}]({url})" if url else f" {description} "

    def _url(self, reference: str) -> str | None:
        address, mark, fragment = reference.strip().partition("#")
        if self.room_for_urls < 0 or not (url := resolve(address, self.base)):
            return None
        url = quote(url + mark + fragment, safe="%/:?#[]@!$&'*+,;=")
        self.room_for_urls -= len(url)
        return re.sub(r"&(?=#?\w+;)", "&amp;", url)


def _code(text: str, within: _Within) -> Inline:
    # A pipe would end a cell, and "]:" would make the link a definition.
    if (within.cell and "|" in text) or (within.link and "]" in text):
        return syntax.escaped(text)
    return Span("`", syntax.collapsed(text))


def _code_block(node: LexborNode) -> _Block:
    code = preformatted_text(node)
    return _Block(code and syntax.code_block(code, language_of(node)), is_prose=False)


def _number(node: LexborNode, attribute: str) -> int:
    value = (node.attrs.get(attribute) or "").strip()
    return int(value) if value.isascii() and value.isdigit() and len(value) < 9 else 1


def _is_prose(piece: _Piece) -> bool:
    return not isinstance(piece, _Block) or piece.is_prose


def _blocks(pieces: list[_Piece]) -> list[_Block]:
    blocks: list[_Block] = []
    for _, group in groupby(pieces, lambda piece: isinstance(piece, _Block)):
        run = list(group)
        blocks += [piece for piece in run if isinstance(piece, _Block)]
        if inlines := [piece for piece in run if not isinstance(piece, _Block)]:
            blocks.append(_Block(syntax.joined(inlines).strip()))
    return [block for block in blocks if block.text]


def _one_line(pieces: list[_Piece]) -> str:
    return syntax.one_line(" ".join(block.text for block in _blocks(pieces)))


def _document(blocks: list[_Block], *, tight: bool = False) -> str:
    parts, after_prose = [], False
    for block in blocks:
        text = block.text
        if block.prefix:  # A final # would be taken for a closing mark.
            text = block.prefix + (text[:-1] + "\\#" if text.endswith("#") else text)
        elif block.is_prose:
            text = syntax.paragraph(text)
        follows_closely = tight and after_prose and block.is_list and text.startswith(("- ", "1. "))
        parts += ["\n" if follows_closely else "\n\n", text]
        after_prose = block.is_prose
    return "".join(parts[1:])
