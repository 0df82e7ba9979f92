"""All the text that a page shows."""

from selectolax.lexbor import LexborHTMLParser

from crawlerproj.core.extract.html_tree import NEVER_SHOWN

_BLOCKS = (
    "address, article, aside, blockquote, br, caption, dd, details, div, dt, figcaption, footer, "
    "h1, h2, h3, h4, h5, h6, header, hr, li, main, nav, option, p, pre, section, summary, title, tr"
)
_BREAK = "\u2029"


def visible_text(tree: LexborHTMLParser) -> str:
    return " ".join(_shown(tree).text(separator=" ").split())


def text_lines(tree: LexborHTMLParser) -> list[str]:
    """One line for each block, and for each line of preformatted text."""
    shown = _shown(tree)
    for node in shown.css("pre"):
        for text in [n for n in node.traverse(include_text=True) if n.is_text_node]:
            text.replace_with(text.text().replace("\n", _BREAK))
    for selector, mark in ((_BLOCKS, _BREAK), ("td, th", " ")):
        for node in shown.css(selector):
            node.insert_before(mark)
            node.insert_after(mark)
    lines = (" ".join(line.split()) for line in shown.text().split(_BREAK))
    return [line for line in lines if line]


def _shown(tree: LexborHTMLParser) -> LexborHTMLParser:
    copy = tree.clone()
    copy.strip_tags(NEVER_SHOWN)
    return copy
