"""A page's main content as plain text."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.processing.text.boilerplate import Skipped, readings
from crawlerproj.processing.text.storable import storable

LISTS = frozenset({"ul", "ol", "menu", "dir"})
BLOCKS = LISTS | frozenset(
    {
        "address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "dialog",
        "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3",
        "h4", "h5", "h6", "header", "hgroup", "hr", "legend", "li", "main", "nav", "p", "section",
        "summary", "table", "td", "th", "title", "tr",
    }
)  # fmt: skip
PREFORMATTED = frozenset({"pre", "xmp", "listing", "plaintext"})
# Boxes in a line: their words do not run into their neighbours'.
SPACED = frozenset({"button", "img", "input", "label", "option", "select", "text", "textarea"})

_GAPS = ("", "\t", "\n", "\n\n")
_NONE, _CELL, _LINE, _PARAGRAPH = range(4)
_ITEMS = {"td": _CELL, "th": _CELL, "tr": _LINE, "li": _LINE}
_PARAGRAPHS = BLOCKS - LISTS - set(_ITEMS)
_NOTABLE = BLOCKS | PREFORMATTED | SPACED | {"br"}


def main_text(tree: LexborHTMLParser) -> str:
    """Removes scripts, styles and templates from `tree`."""
    for root, skipped in readings(tree):
        if (text := storable(text_of(root, skipped))).strip():
            return text
    return ""


def text_of(root: LexborNode, skipped: Skipped) -> str:
    writer = _Writer()
    add = writer.words.append
    opened: list[tuple[LexborNode, str | None]] = []
    node = root.first_child
    while True:
        if node is None:
            if not opened:
                break
            node, tag = opened.pop()
            if tag in _NOTABLE:
                writer.close(tag)
        elif (text := node.text_content) is not None:
            add(text)
        elif node.mem_id in skipped:
            if node.tag in BLOCKS:
                writer.separate(_PARAGRAPH)
        elif (tag := node.tag) in PREFORMATTED:
            writer.preformatted(preformatted_text(node))
        else:
            if tag in _NOTABLE:
                writer.open(tag)
            opened.append((node, tag))
            node = node.first_child
            continue
        node = node.next
    writer.separate(_NONE)
    return "".join(writer.written)


def preformatted_text(node: LexborNode) -> str:
    pieces = []
    for inner in node.traverse(include_text=True):
        if (tag := inner.tag) == "-text":
            pieces.append(inner.text_content or "")
        elif tag == "br" or (tag in BLOCKS and pieces and not pieces[-1].endswith("\n")):
            pieces.append("\n")
    return "".join(pieces).rstrip().lstrip("\n")


class _Writer:
    def __init__(self) -> None:
        self.written: list[str] = []
        self.words: list[str] = []  # Since the last gap.
        self.gap = _NONE
        self.item_starts: list[int] = []  # The length of `written` as each open item began.

    def open(self, tag: str) -> None:
        if tag in _PARAGRAPHS:
            self.separate(_PARAGRAPH)
        elif tag in SPACED:
            self.words.append(" ")
        elif tag == "br":
            self._flush()
            self.separate(_PARAGRAPH if self.gap == _LINE else _LINE)
        elif tag in _ITEMS:
            self.separate(_ITEMS[tag])
            self.item_starts.append(len(self.written))
        else:
            self.separate(_LINE if self.item_starts else _PARAGRAPH)

    def close(self, tag: str) -> None:
        if tag in _PARAGRAPHS:
            self.separate(_PARAGRAPH)
        elif tag in _ITEMS:
            self._flush()
            # A paragraph that ends an item does not set it apart from the next.
            if self.item_starts.pop() < len(self.written):
                self.gap = _ITEMS[tag]
        elif tag != "br":
            self.open(tag)

    def separate(self, gap: int) -> None:
        if self.words:
            self._flush()
        if gap > self.gap and not (self.item_starts and self.item_starts[-1] == len(self.written)):
            self.gap = gap

    def preformatted(self, text: str) -> None:
        self.separate(_PARAGRAPH)
        self._write(text)
        self.separate(_PARAGRAPH)

    def _flush(self) -> None:
        if self.words:
            self._write(" ".join("".join(self.words).split()))
            self.words.clear()

    def _write(self, text: str) -> None:
        if text:
            self.written.append(_GAPS[self.gap] + text if self.written else text)
            self.gap = _NONE
