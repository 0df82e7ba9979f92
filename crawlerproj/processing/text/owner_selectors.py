"""Applies a crawler's `keep_selectors` and `drop_selectors` to a page."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.visible_text import BLOCKS, Skipped
from crawlerproj.core.model.options import Options
from crawlerproj.processing.text.blocks import NOT_PROSE

# The choice is noted in the tree, so that it outlasts the rewriting of the page.
KEEP_ATTRIBUTE = "data-crawlerproj-keep"
_HAS_KEPT = "has kept elements"  # No page can forge this, since a name in HTML ends at a space.
_EMPTIED = BLOCKS | {"html", "body"}  # These stay, since they separate words and table columns.


def apply_selectors(tree: LexborHTMLParser, options: Options) -> None:
    """Mark the elements to keep and remove those to drop, matching both on the page as served."""
    kept, dropped = _matches(tree, options.keep_selectors), _matches(tree, options.drop_selectors)
    if kept and tree.root:
        tree.root.attrs[_HAS_KEPT] = ""
    for node in kept:
        node.attrs[KEEP_ATTRIBUTE] = ""
    for node in dropped:
        for removed in list(node.iter(include_text=True)) if node.tag in _EMPTIED else [node]:
            removed.decompose(recursive=False)


def with_kept(tree: LexborHTMLParser, skipped: Skipped) -> Skipped:
    """Return `skipped` changed so that all of each marked element is read, and nothing more."""
    if not tree.root or _HAS_KEPT not in tree.root.attrs:
        return skipped
    skipped, opened = set(skipped), set()
    for node in tree.css(f"[{KEEP_ATTRIBUTE}]"):
        if node.mem_id in opened:
            continue
        path: list[LexborNode] = []
        while (above := (path[-1] if path else node).parent) and above.mem_id not in opened:
            path.append(above)
        for above in reversed(path):
            opened.add(above.mem_id)
            if above.mem_id in skipped:
                skipped.remove(above.mem_id)
                skipped.update(child.mem_id for child in above.iter(include_text=True))
        for inner in node.traverse(include_text=True):
            opened.add(inner.mem_id)
            if inner.tag not in NOT_PROSE or inner.mem_id == node.mem_id:
                skipped.discard(inner.mem_id)
    return skipped


def _matches(tree: LexborHTMLParser, selectors: tuple[str, ...]) -> list[LexborNode]:
    return list({node.mem_id: node for each in selectors for node in tree.css(each)}.values())
