"""Separates a page's own content from its surroundings: menus, sidebars, headers and footers.

This goes by structure alone and keeps whatever is in doubt, since it decides what is a change.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from selectolax.lexbor import LexborNode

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
    r"|recently-viewed|trending|most-read|ads?|advert\w*|sponsored|cookie-\w+)(?![a-z])"
)
# Blog software copies a post's tags into its class, as in tag-related.
_TAXONOMY = re.compile(r"(?:^|\s)(?:tag|category|has|with|no)-\S*")
OTHER_PAGE = (
    "a[href]:not([href^='#']):not([href^='tel:']):not([href^='mailto:']), "
    "a[href^='#/'], a[href^='#!']"
)
_CARD_TAGS = frozenset({"li", "article", "tr", "table", "figure"})
_CARD_DEPTH = 5
_LONGEST_CARD = 400
_MOST_ANCESTORS = 100
_MOST_JUDGED = 2000  # Judging an element reads all of it, so the count bounds the cost.


def detach_surroundings(body: LexborNode, keep: Sequence[str] = ()) -> list[LexborNode]:
    """Take the surroundings out of `body`, and return them without their links and cards.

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
        if is_menu:
            node.decompose(recursive=False)
        elif is_promotion or not is_own:
            node.decompose(recursive=False)
            _detach(cards_in(node) + node.css(OTHER_PAGE))
            detached.append(node)
        elif node.tag not in ("header", "footer"):
            _detach(card for cards in card_lists(node) for card in cards)
    return detached


def cards_in(root: LexborNode) -> list[LexborNode]:
    """Return the list items and repeated boxes that are built around a link to another page."""
    return [card for cards in _card_groups(root) for card in cards]


def card_lists(root: LexborNode) -> list[list[LexborNode]]:
    """Return the runs of two or more cards, each with the cards of one parent."""
    return [cards for cards in _card_groups(root) if len(cards) > 1]


def ancestors(node: LexborNode) -> list[LexborNode]:
    found: list[LexborNode] = []
    while len(found) < _MOST_ANCESTORS and (parent := node.parent) is not None:
        found.append(node := parent)
    return found


def size_of(node: LexborNode) -> int:
    return len("".join(node.text().split()))


def _candidates(body: LexborNode) -> list[tuple[LexborNode, bool]]:
    found = {}
    for node in body.css(f"{_MENUS}, {_LANDMARKS}, {_NAMED}"):
        attributes = node.attrs
        names = f"{attributes.get('class') or ''} {attributes.get('id') or ''}"[:300].lower()
        names = _TAXONOMY.sub(" ", names)
        is_promotion = bool(_PROMOTION.search(names))
        is_landmark = node.tag in ("nav", "header", "footer", "aside") or attributes.get(
            "role"
        ) in ("navigation", "search", "banner", "contentinfo", "complementary")
        if is_landmark or is_promotion or _FRAME.search(names):
            found[node.mem_id] = node, is_promotion
    return list(found.values())[:_MOST_JUDGED]


def _is_the_bulk(node: LexborNode, around: int) -> bool:
    """Tell whether next to nothing is left without this element, as on a table of contents."""
    size = size_of(node)
    return around - size < min(size, 60)


def _card_groups(root: LexborNode) -> list[list[LexborNode]]:
    paths = []
    for link in root.css(OTHER_PAGE)[:_MOST_JUDGED]:
        path = [link]
        while len(path) <= _CARD_DEPTH and (up := path[-1].parent) and up.mem_id != root.mem_id:
            path.append(up)
        paths.append(path)
    nodes = {node.mem_id: node for path in paths for node in path}
    kinds = {key: _kind_of(node) for key, node in nodes.items()}
    siblings = Counter(kinds.values())
    small = {key for key, node in nodes.items() if _fits_a_card(node, siblings[kinds[key]])}
    groups: dict[int, dict[int, LexborNode]] = {}
    for path in paths:
        if card := next((node for node in reversed(path) if node.mem_id in small), None):
            groups.setdefault(kinds[card.mem_id][0], {})[card.mem_id] = card
    return [list(cards.values()) for cards in groups.values()]


def _kind_of(node: LexborNode) -> tuple[int, str | None, str]:
    first_class = (node.attrs.get("class") or "").strip().partition(" ")[0]
    return node.parent.mem_id if node.parent else 0, node.tag, first_class


def _fits_a_card(node: LexborNode, alike: int) -> bool:
    repeats = alike > 1 and node.tag != "p" and not (node.parent and node.parent.tag == "p")
    return (repeats or node.tag in _CARD_TAGS) and size_of(node) <= _LONGEST_CARD


def _detach(nodes: Iterable[LexborNode]) -> None:
    for node in list(nodes):
        node.decompose(recursive=False)
