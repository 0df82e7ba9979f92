"""Turns an HTML tree, or a part of one, into text."""

from collections.abc import Callable, Container

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.html_tree import NEVER_SHOWN, copy_of
from crawlerproj.core.extract.invisible_characters import without_invisibles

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
# These inline elements are drawn as boxes, so a space separates their text from the text around.
SPACED = frozenset({"button", "img", "input", "label", "option", "select", "text", "textarea"})
STRUCK = frozenset({"del", "s", "strike"})
STRUCK_MARK = "~~"
HIDDEN_TAGS = frozenset(["script", "style", "template", "noscript", "svg", "iframe", "select"])
INLINE = frozenset(
    {
        "a", "abbr", "b", "bdi", "bdo", "cite", "code", "data", "del", "dfn", "em", "font", "i",
        "ins", "kbd", "label", "mark", "q", "s", "samp", "small", "span", "strong", "sub", "sup",
        "time", "tt", "u", "var", "wbr",
    }
)  # fmt: skip

_NEVER_SHOWN = ", ".join(NEVER_SHOWN)
_CONTROLS = "a:is([href*='?'], [rel~=nofollow]), label, select"
_GAPS = ("", "\t", "\n", "\n\n")
_NONE, _CELL, _LINE, _PARAGRAPH = range(4)
_ITEMS = {"td": _CELL, "th": _CELL, "tr": _LINE, "li": _LINE}
_PARAGRAPHS = BLOCKS - LISTS - set(_ITEMS)
_LAYOUT_TAGS = BLOCKS | PREFORMATTED | SPACED | STRUCK | {"br"}

Skipped = set[int]  # Holds the `mem_id` of each element and text node to leave out.
_NodeTest = Callable[[LexborNode], bool]
# A walk asks at each element what to do. These are plain numbers, since an enum is slower.
_Step = int
_SKIP, _ENTER, _ENTER_AND_LEAVE, _STOP = range(4)


def visible_text(tree: LexborHTMLParser) -> str:
    """Return the page's words on one line. They feed a stored hash, so they must not change."""
    # This runs during the crawl, and Lexbor's own traversal is much faster than `_walk`.
    return " ".join(_without_scripts(tree).text(separator=" ").split())


def take_bare_text(tree: LexborHTMLParser, *, with_controls: bool) -> str:
    """Return the text between each two tags on a line of its own. This takes `tree` apart.

    Controls are the elements by which filters are set.
    """
    for node in tree.css(_NEVER_SHOWN if with_controls else f"{_NEVER_SHOWN}, {_CONTROLS}"):
        node.decompose(recursive=False)
    return tree.text(separator="\n", strip=True, skip_empty=True)


def text_lines(tree: LexborHTMLParser) -> list[str]:
    """Return a line for each block, table row, option and line of preformatted text."""
    copy = _without_scripts(tree)
    for option in copy.css("option"):
        option.insert_before(copy.create_node("br"))
        option.insert_after(copy.create_node("br"))
    lines = text_of(copy.root, set()).split("\n") if copy.root else []
    return [" ".join(words) for line in lines if (words := line.split())]


def text_of(root: LexborNode, skipped: Skipped) -> str:
    """Return the text inside `root`, laid out with blank lines, line breaks and tabs.

    Text that is struck out stands between `STRUCK_MARK`s.
    """
    writer = _Writer()

    def enter(node: LexborNode, tag: str) -> _Step:
        if node.mem_id in skipped:
            if tag in BLOCKS:
                writer.separate(_PARAGRAPH)
            return _SKIP
        if tag not in _LAYOUT_TAGS:
            return _ENTER
        if tag in PREFORMATTED:
            writer.preformatted(preformatted_text(node))
            return _SKIP
        writer.open(tag)
        return _ENTER_AND_LEAVE

    _walk(root.first_child, writer.words.append, enter, writer.close, skipped)
    writer.separate(_NONE)
    return "".join(writer.written)


def text_from(
    first: LexborNode | None,
    spend: Callable[[int], None],
    skips: _NodeTest = lambda _: False,
    ends: _NodeTest = lambda _: False,
) -> tuple[str, bool]:
    """Return the text of `first` and its later siblings on one line, and whether `ends` cut it.

    `spend` is told the cost of each node, and may raise an exception to stop the work.
    """
    parts: list[str] = []

    def add_text(text: str) -> None:
        parts.append(text)
        spend(1 + len(text) // 50)

    def enter(node: LexborNode, tag: str) -> _Step:
        spend(2)
        if not node.is_element_node or tag in HIDDEN_TAGS:
            return _SKIP
        if ends(node):
            return _STOP
        if skips(node):
            return _SKIP
        if tag in INLINE:
            return _ENTER
        parts.append(" ")
        return _ENTER_AND_LEAVE

    stopped = _walk(first, add_text, enter, lambda _: parts.append(" "))
    return " ".join("".join(parts).split()), stopped


def preformatted_text(node: LexborNode) -> str:
    pieces = []
    for inner in node.traverse(include_text=True):
        if (tag := inner.tag) == "-text":
            pieces.append(inner.text_content or "")
        elif tag == "br" or (tag in BLOCKS and pieces and not pieces[-1].endswith("\n")):
            pieces.append("\n")
    # Some highlighters indent with no-break spaces, which no compiler accepts.
    return without_invisibles("".join(pieces)).replace("\xa0", " ").rstrip().lstrip("\n")


def _walk(
    node: LexborNode | None,
    add_text: Callable[[str], None],
    enter: Callable[[LexborNode, str], _Step],
    leave: Callable[[str], None],
    skipped_texts: Container[int] = (),
) -> bool:
    """Visit `node`, its later siblings and their descendants. Return whether `enter` stopped it."""
    opened: list[tuple[LexborNode, str | None]] = []
    while node is not None or opened:
        if node is None:
            node, tag = opened.pop()
            if tag:
                leave(tag)
        elif (text := node.text_content) is not None:
            if node.mem_id not in skipped_texts:
                add_text(text)
        elif (step := enter(node, tag := node.tag or "")) == _STOP:
            return True
        elif step != _SKIP:
            opened.append((node, tag if step == _ENTER_AND_LEAVE else None))
            node = node.first_child
            continue
        node = node.next
    return False


def _without_scripts(tree: LexborHTMLParser) -> LexborHTMLParser:
    copy = copy_of(tree)
    copy.strip_tags(NEVER_SHOWN)
    return copy


class _Writer:
    def __init__(self) -> None:
        self.written: list[str] = []
        self.words: list[str] = []  # This text came after the last gap.
        self.gap = _NONE
        self.item_starts: list[int] = []  # Each open item began at this index of `written`.
        self.struck_depth = 0
        self.struck_start = 0  # The struck text begins at this index of `words`.

    def open(self, tag: str) -> None:
        if tag in _PARAGRAPHS:
            self.separate(_PARAGRAPH)
        elif tag in SPACED:
            self.words.append(" ")
        elif tag in STRUCK:
            if not self.struck_depth:
                self.struck_start = len(self.words)
            self.struck_depth += 1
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
        elif tag in STRUCK:
            self.struck_depth -= 1
            if not self.struck_depth:
                self._mark_struck()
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
            if self.struck_depth:
                self._mark_struck()
            self._write(" ".join(without_invisibles("".join(self.words)).split()))
            self.words.clear()

    def _mark_struck(self) -> None:
        text = without_invisibles("".join(self.words[self.struck_start :]))
        if core := text.strip():
            marked = text.replace(core, STRUCK_MARK + core + STRUCK_MARK, 1)
            self.words[self.struck_start :] = [marked]
        self.struck_start = 0

    def _write(self, text: str) -> None:
        if text:
            self.written.append(_GAPS[self.gap] + text if self.written else text)
            self.gap = _NONE
