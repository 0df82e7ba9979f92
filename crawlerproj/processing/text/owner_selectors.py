"""Applies a crawler's `keep_selectors` and `drop_selectors` to a page."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.visible_text import BLOCKS
from crawlerproj.core.model.crawler import Options

# The choice is noted in the tree, so that it outlasts the rewriting of the page.
KEEP_ATTRIBUTE = "data-crawlerproj-keep"
_EMPTIED = BLOCKS | {"html", "body"}  # These stay, since they separate words and table columns.


def apply_selectors(tree: LexborHTMLParser, options: Options) -> None:
    """Mark the elements to keep and remove those to drop, matching both on the page as served."""
    kept, dropped = _matches(tree, options.keep_selectors), _matches(tree, options.drop_selectors)
    for node in kept:
        node.attrs[KEEP_ATTRIBUTE] = ""
    for node in dropped:
        for removed in list(node.iter(include_text=True)) if node.tag in _EMPTIED else [node]:
            removed.decompose(recursive=False)


def _matches(tree: LexborHTMLParser, selectors: tuple[str, ...]) -> list[LexborNode]:
    return list({node.mem_id: node for each in selectors for node in tree.css(each)}.values())
