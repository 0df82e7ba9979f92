"""Finds the robots.txt patterns that match a URL, in time that depends on the URL alone.

The sorted patterns serve as a trie, in which bisection finds a node's children. Unlike a tree of
objects, a list of strings passes quickly from the process that has read the file.
"""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from crawlerproj.core.policy.robots_patterns import matches

_FEW = 48  # Up to so many patterns, testing each is quicker than going down the trie.
_FEW_PER_CHARACTER = 4  # Going down behind a star starts anew at each character of the URL.


class _Node(NamedTuple):
    """The patterns from `first` up to `end` start with `prefix`, which matches up to `position`."""

    prefix: str
    first: int
    end: int
    position: int


class PatternIndex:
    def __init__(self, patterns: Iterable[str]) -> None:
        """The patterns must be distinct, and spelled as `Pattern.text` is."""
        self._patterns = sorted(patterns)
        self._starts = [pattern.partition("*")[0].removesuffix("$") for pattern in self._patterns]

    def matching(self, target: str) -> list[str]:
        """Return the patterns that match `target`, which must come from `comparable`."""
        patterns, count = self._patterns, len(self._patterns)
        found: list[str] = []
        pending, visited = [_Node("", 0, count, 0)], set[str]()
        # Patterns that were made to overlap with the URL cost no more than testing them all.
        for _ in range(count + 1):
            if not pending:
                return found
            prefix, first, end, position = node = pending.pop()
            is_star = prefix.endswith("*")
            few = end - first <= (_FEW_PER_CHARACTER * len(target) if is_star else _FEW)
            if few or is_star:
                # A node is first reached at its earliest position, which allows all that later do.
                if prefix in visited:
                    continue
                visited.add(prefix)
            if few:
                found += self._tested(first, end, target)
            elif is_star:
                for start in reversed(range(position, len(target))):
                    pending += self._child(node, target[start], start + 1)
            else:
                found += [prefix] * (patterns[first] == prefix)
                pending += self._child(node, "*", position)
                if position < len(target):
                    pending += self._child(node, target[position], position + 1)
                elif self._child(node, "$", position):
                    found.append(prefix + "$")
        return self._tested(0, count, target)

    def _child(self, node: _Node, character: str, position: int) -> list[_Node]:
        prefix = node.prefix + character
        first = bisect_left(self._patterns, prefix, node.first, node.end)
        if first == node.end or not self._patterns[first].startswith(prefix):
            return []
        end = bisect_left(self._patterns, prefix + "\x80", first, node.end)
        return [_Node(prefix, first, end, position)]

    def _tested(self, first: int, end: int, target: str) -> list[str]:
        return [
            pattern
            for pattern, start in zip(
                self._patterns[first:end], self._starts[first:end], strict=True
            )
            if target.startswith(start) and matches(pattern, target)
        ]
