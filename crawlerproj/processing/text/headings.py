"""Finds the headings in a page's main text, each with the anchor that leads to it."""

from urllib.parse import quote

from selectolax.lexbor import LexborNode

from crawlerproj.core.extract.visible_text import text_of
from crawlerproj.core.model.search import Heading
from crawlerproj.processing.text.main_text import MainContent

# A term that can be linked to, such as an option in a manual, opens a section too.
_CANDIDATES = "h1, h2, h3, h4, h5, h6, dt[id], summary"
_LEVEL_OF_A_TERM = 7
_MOST_HEADINGS = 3000
_MOST_MISSES = 200
_LONGEST_HEADING = 400
_LONGEST_ANCHOR = 200
_WRAPPERS = 4
_IN_AN_ANCHOR = "!$&'*+,;=:@/?()"


def headings_of(main: MainContent) -> list[Heading]:
    """Return the headings in order. One that is not in the main text has no line there."""
    headings: list[Heading] = []
    text, position, misses = f"\n{main.text}\n", 0, 0
    kept: dict[int, bool] = {}
    for node in main.root.css(_CANDIDATES)[:_MOST_HEADINGS] if main.root else ():
        if not _is_kept(node, main, kept):
            continue
        title = text_of(node, main.skipped).strip()
        if not 0 < len(title) <= _LONGEST_HEADING:
            continue
        if (start := text.find(f"\n{title}\n", position)) < 0:
            if (misses := misses + 1) > _MOST_MISSES:
                break
            continue
        position = start + len(title) + 1
        tag = node.tag or ""
        level = int(tag[1]) if tag[0] == "h" else _LEVEL_OF_A_TERM + _terms_around(node)
        anchor = quote(_anchor_of(node)[:_LONGEST_ANCHOR], safe=_IN_AN_ANCHOR, errors="replace")
        headings.append(Heading(start, start + len(title), level, anchor))
    return headings


def _is_kept(node: LexborNode, main: MainContent, known: dict[int, bool]) -> bool:
    path, inner = [], node
    while inner.mem_id not in known and inner.mem_id not in main.skipped and inner.parent:
        path.append(inner.mem_id)
        inner = inner.parent
    is_kept = known.get(inner.mem_id, inner.mem_id not in main.skipped)
    known.update(dict.fromkeys(path, is_kept))
    return is_kept


def _terms_around(node: LexborNode) -> int:
    count, outer = 0, node.parent
    for _ in range(4 * _WRAPPERS):
        if outer is None:
            break
        count, outer = count + (outer.tag in ("dd", "details")), outer.parent
    return count


def _anchor_of(heading: LexborNode) -> str:
    """Return the id of the heading, of a mark in or before it, or of the section that it opens."""
    if anchor := heading.id or _name_of(heading.css_first("[id], a[name]")):
        return anchor
    node = heading
    for _ in range(_WRAPPERS):
        mark, before = "", node.prev
        while before and not before.text().strip():
            mark, before = mark or (before.is_element_node and _name_of(before)) or "", before.prev
        outer = None if before else node.parent
        if outer is None or outer.tag in ("body", "main") or (mark and not outer.id):
            return mark
        if outer.id:
            return outer.id
        node = outer
    return ""


def _name_of(node: LexborNode | None) -> str:
    return (node.id or (node.tag == "a" and node.attrs.get("name")) or "") if node else ""
