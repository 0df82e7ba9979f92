"""Chooses the selector that gives the clicked values, and their like on other pages or items."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, takewhile

from lxml import etree

from crawlerproj.core.model.errors import BadInput
from crawlerproj.processing.connectors import expressions
from crawlerproj.processing.connectors.picking.candidates import candidates_for, reading
from crawlerproj.processing.connectors.picking.labels import ICON_TAGS, Label, labels_of
from crawlerproj.processing.connectors.picking.names import Candidate, classes_of, traits_of
from crawlerproj.processing.connectors.picking.nodes import (
    Element,
    Node,
    ancestors_of,
    nodes_matching,
    text_of,
)
from crawlerproj.processing.connectors.picking.value_kinds import kind_of

LONGEST_SELECTOR = 500
_FIT_WEIGHT = 14  # Fitting every sample outweighs the cost of any but the worst selector.
_MOST_MATCHES = 50
_SEARCH_SECONDS = 1.0
WRONG = float("-inf")
Look = tuple[tuple[str, frozenset[str]], ...]


def look_of(element: Element, scope: Element = None) -> Look:
    """Return the tags and traits of an element and its nearest ancestors."""
    outer = (each for each in ancestors_of(element, scope) if each is not scope)
    nearest = [element, *islice(outer, 3)]
    return tuple((each.tag, traits_of(each)) for each in nearest if each.tag != "body")


@dataclass(frozen=True)
class Scope:
    """What a field is selected from: a page's root, or an item of a list."""

    element: Element
    _labels: dict[Node, Label | None] = field(default_factory=dict, compare=False)

    @cached_property
    def texts(self) -> set[str]:
        """The start of each text and the names of icons, which tell whether a label occurs."""
        icons = (name for each in self.element.iter(*ICON_TAGS) for name in classes_of(each))
        return {_key(text) for text in chain(self.element.itertext(), icons)}

    @cached_property
    def looks(self) -> set[Look]:
        return {look_of(each, self.element) for each in islice(self.element.iter("*"), 20_000)}

    def label_of(self, node: Node) -> Label | None:
        """Return the term, heading or icon of a node, or of the cell or line that it is in."""
        if node not in self._labels:
            outer = islice(ancestors_of(node.element, self.element), 2)
            lines = takewhile(lambda line: len(line.text) <= len(node.text) + 30, map(Node, outer))
            labels = [label for each in (node, *lines) for label in labels_of(each)]
            likely = (label for label in labels if label.cost < 4)
            self._labels[node] = min(likely, key=lambda label: not label.is_certain, default=None)
        return self._labels[node]

    def has_words(self, label: Label) -> bool:
        return _key(label.words) in self.texts

    def matches(self, select: str, most: int) -> list[Node]:
        found = nodes_matching(select, self.element)
        return list(islice(found, most))


@dataclass(frozen=True)
class Example:
    """The node that a field must give in a scope. Without a node, it must give nothing."""

    scope: Scope
    node: Node | None
    attribute: str | None = None

    @cached_property
    def same_nodes(self) -> list[Node]:
        """The node, and the elements around and in it that hold nothing else."""
        if (node := self.node) is None or node.piece is not None or self.attribute:
            return [node] if node else []
        outer = list(islice(ancestors_of(node.element, self.scope.element), 3))
        inner = islice(node.element.iterdescendants(etree.Element), 3)
        return [node, *(Node(each) for each in (*outer, *inner) if text_of(each) == node.text)]

    @cached_property
    def repeats(self) -> set[Element]:
        """The elements that are like the node, in the smallest part of the scope that has any."""
        assert self.node
        tags = {node.element.tag for node in self.same_nodes}
        own = {node.element for node in self.same_nodes}
        for outer in (
            ancestors_of(self.node.element, self.scope.element) if self.node.piece is None else ()
        ):
            inner = islice(outer.iter(*tags), 1000)
            if (alike := {e for e in inner if look_of(e, self.scope.element) in self.looks}) - own:
                return alike
        return own

    def candidates(self) -> Iterator[Candidate]:
        for node in self.same_nodes:
            for each in candidates_for(node, self.scope.element):
                select = reading(each.select, self.attribute) if self.attribute else each.select
                yield each._replace(select=select, cost=each.cost + 0.2 * (node != self.node))

    def is_given_by(self, select: str, every: bool) -> bool:
        found = self.scope.matches(select, _MOST_MATCHES if every else 1)
        return any(node in self.same_nodes for node in found) if self.node else not found

    def likeness(self, node: Node, scope: Scope, by_position: bool) -> float:
        """Judge whether a node in another scope is this example's counterpart, from -1 to 1."""
        assert self.node
        own, label = self.scope.label_of(self.node), scope.label_of(node)
        if own and label and _key(label.words) == _key(own.words):
            if not own.is_icon:
                return 1
        elif own and scope.has_words(own):
            return -1  # The label is there too, but beside something else.
        elif label and self.scope.has_words(label) and (own or label.is_certain):
            return -1  # Its label is that of another of the example's values.
        look = look_of(node.element, scope.element)
        is_alike = look in self.looks
        if not is_alike and look in self.scope.looks:
            return -1  # It is the counterpart of another node, such as the footer's phone number.
        if kind_of(node.text) != kind_of(self.node.text):
            return -0.5 if by_position else 0.6
        if by_position and own and label and own.is_certain:
            return -0.5
        return 1 if is_alike else 0.4 if by_position else 0.9

    @cached_property
    def looks(self) -> set[Look]:
        return {look_of(node.element, self.scope.element) for node in self.same_nodes}


def _key(text: str) -> str:
    return " ".join(text[:200].partition(":")[0].split()).casefold()


def infer_field(examples: Sequence[Example], samples: Sequence[Scope], *, every: bool) -> str:
    """Return the best selector that is right for all examples, or a union of several.

    With `every`, the selector is to match the nodes that repeat an example, too.
    """
    if select := _best(examples, samples, every):
        return select
    blanks = [example for example in examples if not example.node]
    parts: list[str] = []
    for example in examples:
        if example.node and not (parts and example.is_given_by(union(parts), every)):
            # A part must not take the wrong node on the pages of the other parts.
            others = [other for other in examples if other.node and other is not example]
            if part := _best([example, *blanks], samples, every, spares=others):
                parts.append(part)
    if parts and all(example.is_given_by(union(parts), every) for example in examples):
        return union(parts)
    raise BadInput("no selector fits all these picks; pick the value again, or a wider part")


def union(selectors: Sequence[str]) -> str:
    if len(selectors) > 1 and any(map(expressions.is_xpath, selectors)):
        whole = "xpath:" + " | ".join(map(expressions.as_xpath, selectors))
    else:
        whole = ", ".join(selectors)
    if len(whole) > LONGEST_SELECTOR:
        raise BadInput("these pages differ too much for one selector; give each kind a connector")
    return whole


def cheapest_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Return the usable candidates, each once."""
    kept: dict[str, Candidate] = {}
    for each in sorted(candidates, key=lambda each: (each.cost, len(each.select))):
        if len(each.select) <= LONGEST_SELECTOR:
            kept.setdefault(each.select, each)
    return list(kept.values())


def best_of(
    candidates: Iterable[Candidate], highest: float, score: Callable[[Candidate, float], float]
) -> str | None:
    """Return the selector whose score less its cost is highest, or the best so far if time is up.

    `score` is told what it has to beat, and gives minus infinity for a selector that is wrong.
    """
    best, best_score, until = None, WRONG, time.thread_time() + _SEARCH_SECONDS
    for each in cheapest_first(candidates):
        if highest - each.cost <= best_score or (best and time.thread_time() > until):
            break
        with suppress(ValueError):  # A page's names can make a selector that is not valid.
            if (own := score(each, best_score + each.cost) - each.cost) > best_score:
                best, best_score = each.select, own
    return best


def _best(
    examples: Sequence[Example],
    samples: Sequence[Scope],
    every: bool,
    spares: Sequence[Example] = (),
) -> str | None:
    positive = [example for example in examples if example.node]
    own = positive[0].scope

    def score(candidate: Candidate, to_beat: float) -> float:
        select, _, by_position = candidate
        matched = (other for other in spares if other.scope.matches(select, 1))
        if not all(example.is_given_by(select, every) for example in chain(examples, matched)):
            return WRONG

        def likeness(node: Node, scope: Scope) -> float:
            return max(example.likeness(node, scope, by_position) for example in positive)

        found, left = own.matches(select, _MOST_MATCHES if every else 2), float(_FIT_WEIGHT)
        if every:
            alike = sum(any(node.element in each.repeats for each in positive) for node in found)
            wanted = min(len(positive[0].repeats) / len(positive[0].same_nodes), _MOST_MATCHES)
            left -= 8 * (alike < 2) + 20 * (1 - alike / max(len(found), wanted))
        elif len({node.text for node in found}) > 1:
            left -= 2.5  # Where the value is missing, one of the further matches would be taken.
        for sample in samples:
            if left <= to_beat:
                break
            fit = sum(likeness(node, sample) for node in sample.matches(select, 1))
            left -= _FIT_WEIGHT * (1 - fit) / len(samples)
        return left

    return best_of((c for example in positive for c in example.candidates()), _FIT_WEIGHT, score)
