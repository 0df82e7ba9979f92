"""Finds the items of a list from a click in one of them, or in several."""

from collections.abc import Sequence
from functools import cache
from itertools import islice

from crawlerproj.core.model.errors import BadInput
from crawlerproj.processing.connectors import expressions
from crawlerproj.processing.connectors.picking.candidates import candidates_for
from crawlerproj.processing.connectors.picking.field_inference import (
    WRONG,
    best_of,
    cheapest_first,
    union,
)
from crawlerproj.processing.connectors.picking.names import Candidate, classes_of, tag_of
from crawlerproj.processing.connectors.picking.nodes import (
    Element,
    Node,
    ancestors_of,
    elements_matching,
)

_MOST_PEERS = 3000
_ENTRIES = ("li", "dt", "a", "h2", "h3", "h4")
_PARTS_OF_ITEMS = ("td", "th", "tbody", "body", "html")


def item_levels(clicked: Element, *, alone: bool = False) -> tuple[list[list[Element]], int]:
    """Return the lists that a click may mean, innermost first, and the place of the likeliest.

    Each list starts with the item that was clicked in. With `alone`, that may be its only one.
    """
    chain = islice((clicked, *ancestors_of(clicked)), 16)
    levels = [_peers(each) for each in chain if each.tag not in _PARTS_OF_ITEMS]
    if not (levels := [peers for peers in levels if len(peers) > 1 or alone]):
        raise BadInput("nothing on this page repeats what you picked; pick a value in the list")
    around = {outer for peer in levels[0] for outer in (peer, *ancestors_of(peer))}
    holders = [len(around.intersection(peers)) for peers in levels]
    # A record has several values, unless those are only the entries of a plain list.
    first = next((n for n, peers in enumerate(levels) if _values_in(peers[0]) > 1), 0)
    if levels[0][0].tag in _ENTRIES and holders[0] >= 3 * holders[first]:
        first = 0
    # It reaches as far out as it can without taking in its neighbours.
    return levels, max(n for n, count in enumerate(holders) if count >= 0.7 * holders[first])


def _values_in(element: Element) -> int:
    texts = (text.strip() for text in islice(element.itertext(), 200))
    values = sum(any(map(str.isalnum, text)) and not text.endswith(":") for text in texts)
    return values + (element.find(".//img") is not None) - (element.find("dt") is not None)


def _peers(element: Element) -> list[Element]:
    """Return the element, and those that lie in the same kind of place and are built like it."""
    chain = [element, *element.iterancestors()][::-1]
    if len(chain) > 200:
        return [element]

    @cache
    def is_like(other: Element, own: Element) -> bool:
        ours, theirs = set(classes_of(own)), set(classes_of(other))
        return bool(ours & theirs) or not (ours or theirs) or own is element

    found = chain[:1]
    for own in chain[1:]:
        expressions.seconds_left()
        children = (child for outer in found for child in outer if child.tag == own.tag)
        found = [child for child in islice(children, _MOST_PEERS) if is_like(child, own)]
    shape, classes = _shape(element), set(classes_of(element))

    def is_peer(other: Element) -> bool:
        theirs, their_classes = _shape(other), set(classes_of(other))
        if classes and their_classes and not classes & their_classes:
            return False
        if element.tag == "tr" and _columns(other) != _columns(element):
            return False
        if element.tag in ("dt", "h2", "h3", "h4") or (element.tag == "li" and len(shape) < 3):
            return True
        shared = len(shape & theirs) / len(shape | theirs) if shape | theirs else 1
        return shared >= (0.2 if classes & their_classes else 0.4)

    return [element, *(other for other in found if other is not element and is_peer(other))]


def _columns(row: Element) -> tuple[int, bool]:
    return len(row.xpath("td | th")), row.find("td") is not None


def _shape(element: Element) -> set[str]:
    inner = islice(element.iterdescendants("*"), 60)
    return {f"{each.tag}.{next(iter(classes_of(each)), '')}" for each in inner}


def infer_each(lists: Sequence[Sequence[Element]], other_roots: Sequence[Element]) -> str:
    """Return the selector that best matches the lists' items, and finds some on other pages."""
    if select := _best(lists, other_roots):
        return select
    parts = [_best([items], other_roots) for items in lists]
    if not all(parts):
        raise BadInput("no selector fits these items; pick a value in another one")
    return union(list(dict.fromkeys(filter(None, parts))))


def _best(lists: Sequence[Sequence[Element]], other_roots: Sequence[Element]) -> str | None:
    clicked = {items[0] for items in lists}
    wanted = {item for items in lists for item in items}
    roots = {item.getroottree().getroot() for item in clicked}

    def score(candidate: Candidate, to_beat: float) -> float:
        found = {match for root in roots for match in elements_matching(candidate.select, root)}
        overlap = len(found & wanted) / len(found | wanted)
        if not clicked <= found or overlap <= 0.5 or 24 * overlap + 6 <= to_beat:
            return WRONG
        filled = [bool(elements_matching(candidate.select, root)) for root in other_roots] or [True]
        return 24 * overlap + 6 * sum(filled) / len(filled) - 2 * bool(found - wanted)

    return best_of((each for item in clicked for each in _candidates(item)), 30, score)


def _candidates(item: Element) -> list[Candidate]:
    root, parent = item.getroottree().getroot(), item.getparent()
    found = list(candidates_for(Node(item), root))
    for outer in candidates_for(Node(parent), root):
        joint = "/" if expressions.is_xpath(outer.select) else " > "
        found.append(Candidate(f"{outer.select}{joint}{tag_of(item)}", outer.cost + 0.8))
    # A row of headings, or a list's item that is only a divider, lacks what the others hold.
    tests = list(dict.fromkeys(map(tag_of, item.iterchildren("*"))))[-2:]
    tests += [f"count(td) = {len(item.findall('td'))}"] if item.tag == "tr" else []
    return found + [
        Candidate(_having(each.select, test), each.cost + 0.3 + n / 2)
        for each in cheapest_first(found)[:60]
        for n, test in enumerate(tests)
    ]


def _having(select: str, test: str) -> str:
    if test.isalnum() and not expressions.is_xpath(select):
        return f"{select}:has(> {test})"
    return f"({expressions.as_xpath(select)})[{test}]"
