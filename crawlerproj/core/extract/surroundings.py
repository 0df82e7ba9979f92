"""Separates a page's own content from its surroundings: menus, sidebars, headers and footers.

This goes by structure alone and keeps whatever is in doubt, since it decides what is a change.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from selectolax.lexbor import LexborNode

from crawlerproj.core.extract.cards import has_prose, loose_links, size_of, teasers_in

_MAIN = "main, [role=main]"
_MENUS = "nav, [role=navigation], [role=search]"
_LANDMARKS = "header, footer, aside, [role=banner], [role=contentinfo], [role=complementary]"
_NAMED = "div[class], div[id], section[class], section[id], ul[class], ul[id], td[class], td[id]"
_FRAME = re.compile(
    r"(?:^|\s)(?:(?:site|page|global|main|top|left|right)[-_]?)?"
    r"(?:header|footer|masthead|side-?bar|sphinxsidebar|nav|navbar|navigation|widget-area)(?:\s|$)"
)
_PROMOTION = re.compile(
    r"(?<![a-z])(?:related|recommend(?:ed|ations?)|(?:up|cross)-?sells?|also-(?:like|bought)"
    r"|recently-viewed|trending|most-read|ads?|advert\w*|sponsored)(?![a-z])"
)
_COOKIE_BANNER = re.compile(r"cookie-(?:banner|bar|consent|law|notice|popup)")
# Blog software copies a post's tags into its class, as in tag-related.
_TAXONOMY = re.compile(r"(?:^|\s)(?:tag|category|has|with|no)-\S*")
_DAYS_OF_A_MONTH = " ".join(map(str, range(1, 29)))
_MOST_TABLES = 20
_MOST_ANCESTORS = 100
_MOST_JUDGED = 2000  # Judging an element reads all of it, so the count bounds the cost.


def detach_surroundings(body: LexborNode, keep: Sequence[str] = ()) -> list[LexborNode]:
    """Take the surroundings out of `body`, and return them without their links to other pages.

    An element that matches a selector in `keep` stays, with all that is around it.
    """
    kept = [node for selector in keep for node in body.css(selector)]
    kept_ids = {node.mem_id for node in kept}
    mains = body.css(_MAIN)[:10]
    main_ids = {main.mem_id for main in mains}
    content = kept + mains + ([] if mains else body.css("h1")[-1:])
    protected = {up.mem_id for node in content for up in (node, *ancestors(node))}
    whole, detached = size_of(body), []
    for node, is_promotion in _candidates(body):
        above = ancestors(node)
        above_ids = {up.mem_id for up in above}
        if node.mem_id in protected or body.mem_id not in above_ids or above_ids & kept_ids:
            continue
        main = next((up for up in above if up.mem_id in main_ids), None)
        if (main or not mains) and _is_the_bulk(node, size_of(main) if main else whole):
            continue
        is_menu = node.tag == "nav" or node.attrs.get("role") in ("navigation", "search")
        is_own = main or any(up.tag in ("article", "section") for up in above)
        _, _, is_banner = _meaning_of(_names_of(node))
        if is_menu or (is_banner and not is_own):
            node.decompose(recursive=False)
        elif not is_own:
            node.decompose(recursive=False)
            _detach(filter(_is_a_calendar, node.css("table")[:_MOST_TABLES]))
            _detach(teasers_in(node))
            _detach(loose_links(node))
            detached.append(node)
        elif is_promotion:
            # A name such as "recommended" may as well belong to the page's own text.
            _detach(teasers_in(node))
            if not has_prose(node):
                _detach(loose_links(node))
        elif node.tag not in ("header", "footer") and len(teasers := teasers_in(node)) > 1:
            _detach(teasers)
    return detached


def ancestors(node: LexborNode) -> list[LexborNode]:
    found: list[LexborNode] = []
    while len(found) < _MOST_ANCESTORS and (parent := node.parent) is not None:
        found.append(node := parent)
    return found


def _candidates(body: LexborNode) -> list[tuple[LexborNode, bool]]:
    found = {}
    for node in body.css(f"{_MENUS}, {_LANDMARKS}, {_NAMED}"):
        attributes = node.attrs
        is_promotion, is_frame, is_banner = _meaning_of(_names_of(node))
        is_landmark = node.tag in ("nav", "header", "footer", "aside") or attributes.get(
            "role"
        ) in ("navigation", "search", "banner", "contentinfo", "complementary")
        if is_landmark or is_promotion or is_frame or is_banner:
            found[node.mem_id] = node, is_promotion
    return list(found.values())[:_MOST_JUDGED]


def _names_of(node: LexborNode) -> str:
    return f"{node.attrs.get('class') or ''} {node.attrs.get('id') or ''}"[:300].lower()


@lru_cache(maxsize=4096)
def _meaning_of(written: str) -> tuple[bool, bool, bool]:
    """Tell whether the names are those of a promotion, of the frame and of a cookie banner."""
    names = _TAXONOMY.sub(" ", written)
    promotion, frame, banner = (p.search(names) for p in (_PROMOTION, _FRAME, _COOKIE_BANNER))
    return bool(promotion), bool(frame), bool(banner)


def _is_a_calendar(table: LexborNode) -> bool:
    return _DAYS_OF_A_MONTH in " ".join(table.text(separator=" ").split())


def _is_the_bulk(node: LexborNode, around: int) -> bool:
    """Tell whether next to nothing is left without this element, as on a table of contents."""
    size = size_of(node)
    return around - size < min(size, 60)


def _detach(nodes: Iterable[LexborNode]) -> None:
    for node in list(nodes):
        node.decompose(recursive=False)
