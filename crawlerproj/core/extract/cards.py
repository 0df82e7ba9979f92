"""Finds cards: the list items and small boxes that are built around a link to another page."""

import re
from collections import Counter

from selectolax.lexbor import LexborNode

OTHER_PAGE = (
    "a[href]:not([href^='#']):not([href^='tel:']):not([href^='mailto:']), "
    "a[href^='#/'], a[href^='#!']"
)
_FILE = re.compile(r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|csv|epub|ics|zip)(?:$|[?#])", re.I)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_CARD_TAGS = frozenset({"li", "article", "tr", "table", "figure"})
_CARD_DEPTH = 5
_LONGEST_CARD = 400
_LONGEST_CAPTION = 20  # This leaves room for "Advertisement" or "You may also like".
_FEWEST_WORDS_IN_A_SENTENCE = 4
_MOST_JUDGED = 2000  # Judging an element reads all of it, so the count bounds the cost.


def links_to_a_file(link: LexborNode) -> bool:
    return "download" in link.attrs or bool(_FILE.search(link.attrs.get("href") or ""))


def card_lists(root: LexborNode) -> list[list[LexborNode]]:
    """Return the runs of two or more cards, each with the cards of one parent."""
    return [cards for cards in _card_groups(root) if len(cards) > 1]


def size_of(node: LexborNode) -> int:
    return len("".join(node.text().split()))


def teasers_in(root: LexborNode) -> list[LexborNode]:
    """Return the cards that only present another page, unlike a box of facts with a link in it."""
    paths = _paths_up(_page_links(root), root)
    alike: dict[object, set[int]] = {}
    for path in paths:
        for depth, node in enumerate(path):
            alike.setdefault(_shape_of(path, depth), set()).add(node.mem_id)
    teasers = {}
    for path in paths:
        for depth, node in reversed(list(enumerate(path))):
            if _is_a_teaser(path[: depth + 1], len(alike[_shape_of(path, depth)])):
                teasers[node.mem_id] = node
                break
    return list(teasers.values())


def _shape_of(path: list[LexborNode], depth: int) -> object:
    return _kind_of(path[depth]), tuple(node.tag for node in path[:depth])


def _is_a_teaser(path: list[LexborNode], alike: int) -> bool:
    """Judge the last element of `path`, which leads up from a link."""
    link, card = path[0], path[-1]
    if not _fits_a_card(card, alike) or any(map(links_to_a_file, card.css("a[href]"))):
        return False
    name, text = "".join(link.text().split()), "".join(card.text().split())
    is_titled = any(node.tag in _HEADINGS for node in path) or bool(name and text.startswith(name))
    if is_titled or alike == 1:
        return is_titled
    if _is_in_a_sentence(link):
        return False
    return alike > 2 or 4 * len(name) >= len(text) or link.css_first("img") is not None


def _page_links(root: LexborNode) -> list[LexborNode]:
    return [link for link in root.css(OTHER_PAGE)[:_MOST_JUDGED] if not links_to_a_file(link)]


def loose_links(root: LexborNode) -> list[LexborNode]:
    return [link for link in _page_links(root) if not _is_in_a_sentence(link)]


def _is_in_a_sentence(link: LexborNode) -> bool:
    """Tell whether words run up to the link or on from it, and are more than a label."""
    before, after = (n.text() if n and n.is_text_node else "" for n in (link.prev, link.next))
    words = [word for word in f"{before} {after}".split() if word[0].isalpha()]
    return len(words) >= _FEWEST_WORDS_IN_A_SENTENCE and not before.rstrip().endswith(":")


def has_prose(node: LexborNode) -> bool:
    labels = node.css(", ".join(["a", *_HEADINGS]))[:_MOST_JUDGED]
    return size_of(node) - sum(map(size_of, labels)) > _LONGEST_CAPTION


def _paths_up(links: list[LexborNode], root: LexborNode) -> list[list[LexborNode]]:
    paths = []
    for link in links:
        path = [link]
        while len(path) <= _CARD_DEPTH and (up := path[-1].parent) and up.mem_id != root.mem_id:
            path.append(up)
        paths.append(path)
    return paths


def _card_groups(root: LexborNode) -> list[list[LexborNode]]:
    paths = _paths_up(root.css(OTHER_PAGE)[:_MOST_JUDGED], root)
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
