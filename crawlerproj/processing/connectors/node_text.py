"""The text of a part of a page, without changing the tree."""

from collections.abc import Callable

from selectolax.lexbor import LexborNode

from crawlerproj.processing.connectors.collector import EntityCollector

UNSEEN = frozenset(["script", "style", "template", "noscript", "svg", "iframe", "select"])
INLINE = frozenset(
    {
        "a", "abbr", "b", "bdi", "bdo", "cite", "code", "data", "del", "dfn", "em", "font", "i",
        "ins", "kbd", "label", "mark", "q", "s", "samp", "small", "span", "strong", "sub", "sup",
        "time", "tt", "u", "var", "wbr",
    }
)  # fmt: skip


def _never(node: LexborNode) -> bool:
    return False


def text_from(
    first: LexborNode | None,
    collector: EntityCollector,
    skips: Callable[[LexborNode], bool] = _never,
    ends: Callable[[LexborNode], bool] = _never,
) -> tuple[str, bool]:
    """The text of `first` and its later siblings, and whether an element that `ends` it came."""
    parts: list[str] = []
    pending: list[LexborNode | str | None] = [first]
    ended = False
    while pending and not ended:
        node = pending.pop()
        if node is None:
            continue
        if isinstance(node, str):
            parts.append(node)
            continue
        pending.append(node.next)
        if node.is_text_node:
            parts.append(node.text_content or "")
            collector.spend(1 + len(parts[-1]) // 50)
            continue
        collector.spend(2)
        if node.is_element_node and node.tag not in UNSEEN:
            ended = ends(node)
            if not ended and not skips(node):
                gap = None if node.tag in INLINE else " "
                pending += (gap, node.first_child, gap)
    return " ".join("".join(parts).split()), ended
