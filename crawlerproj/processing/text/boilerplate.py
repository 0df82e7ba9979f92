"""Finds a page's menus, headers and footers by rules. In doubt, an element is content."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from selectolax.lexbor import LexborNode

from crawlerproj.core.extract.visible_text import Skipped
from crawlerproj.processing.text.blocks import NOT_PROSE
from crawlerproj.processing.text.page_parts import Part, part_of
from crawlerproj.processing.text.storable import without_controls

_NOT_PROSE = ", ".join(sorted(NOT_PROSE))
_CANDIDATES = (
    "div, section, ul, ol, table, form, nav, header, footer, aside, dialog, noscript, search, "
    "[role], a.headerlink, [class*=skip i], [class*=crumb i], p[id], p[class], td[id], td[class]"
)
_MAIN = "main, [role=main]"
_HEADINGS = "h1, h2, h3, h4, h5, h6"
# A header, footer or aside inside one of these belongs to it, not to the site.
_OWNERS = frozenset({"article", "section", "blockquote", "figure", "details", "li", "dd"})
_LINK_LISTS = (Part.NAVIGATION, Part.MAYBE_MENU, Part.SIDEBAR)
_ASKS_CONSENT = re.compile(r"\b(?:uses?|using|accept|allow)(?: \w+){0,2} cookies", re.IGNORECASE)
_SKIP_LINK = re.compile(r"\s*(?:skip|jump) (?:to|nav)", re.IGNORECASE)
_DEEPEST = 60  # Judging an element reads all of it, so nesting multiplies the cost.
_FEWEST_CONTENTS = 5
_SHORT = 500  # Sizes are bytes of text, without white space.


def not_prose(body: LexborNode) -> Skipped:
    return {node.mem_id for node in body.css(_NOT_PROSE)}


def boilerplate_of(body: LexborNode) -> Skipped:
    """Return the elements to skip in a body that has been rewritten as a browser shows it."""
    return not_prose(body) | _Page(body).boilerplate


def boilerplate_test(body: LexborNode) -> Callable[[LexborNode], bool]:
    """Return a test for single elements, for a caller that looks at few of them."""
    page, known = _Page(body), dict[int, bool]()

    def is_boilerplate(node: LexborNode) -> bool:
        if (found := known.get(node.mem_id)) is None:
            found = known[node.mem_id] = page.is_boilerplate(node)
        return found

    return is_boilerplate


@dataclass(slots=True)
class _Candidate:
    node: LexborNode
    part: Part
    ancestors: list[LexborNode]

    @property
    def kind(self) -> tuple[object, ...]:
        node, parent = self.node, self.ancestors[0]
        return self.part, node.tag, node.attrs.get("class"), parent.tag, parent.attrs.get("class")


class _Page:
    def __init__(self, body: LexborNode) -> None:
        self.body = body

    def is_boilerplate(self, node: LexborNode) -> bool:
        if node.tag in NOT_PROSE:
            return True
        if not (candidate := _candidate_at(node)):
            return False
        if (first := node.css_first(_CANDIDATES)) is None or first.mem_id != node.mem_id:
            return False
        if candidate.part is Part.HEADER:  # It may hold the page's title, which the rest decides.
            return node.mem_id in self.boilerplate
        return self._is_removed(candidate)

    @cached_property
    def candidates(self) -> list[_Candidate]:
        # An element is listed once for each selector that it matches.
        nodes = {node.mem_id: node for node in self.body.css(_CANDIDATES)}.values()
        return list(filter(None, map(_candidate_at, nodes)))

    @cached_property
    def kinds(self) -> Counter[tuple[object, ...]]:
        return Counter(candidate.kind for candidate in self.candidates)

    @cached_property
    def boilerplate(self) -> Skipped:
        removed: dict[int, _Candidate] = {}
        for candidate in self.candidates:
            if any(node.mem_id in removed for node in candidate.ancestors):
                continue
            if self._is_removed(candidate):
                removed[candidate.node.mem_id] = candidate
        skipped = set(removed)
        if self._has_only_headings_outside(skipped):
            lists = [each.node for each in removed.values() if each.part in _LINK_LISTS]
            if lists := [node for node in lists if len(node.css("a")) >= _FEWEST_CONTENTS]:
                skipped.remove(max(lists, key=_size).mem_id)
        header = next((each.node for each in removed.values() if each.part is Part.HEADER), None)
        if header and (title := self._title_in(header, skipped)):
            skipped.remove(header.mem_id)
            skipped.update(_links_beside(title, header))
        for link in self.body.css("a[href^='#']")[:3]:
            if _SKIP_LINK.match(link.text()):
                skipped.add(link.mem_id)
        return skipped

    def _is_removed(self, candidate: _Candidate) -> bool:
        return self._fits_its_name(candidate) and not self._wraps_content(candidate)

    def _fits_its_name(self, candidate: _Candidate) -> bool:
        node = candidate.node
        owned = any(ancestor.tag in _OWNERS for ancestor in candidate.ancestors)
        main = self._main_around(candidate)
        match candidate.part:
            case Part.HEADER | Part.FOOTER:
                # Cards have headers and footers too, but the site's own appears only once.
                return not (owned or main or self.kinds[candidate.kind] > 1)
            case Part.SIDEBAR | Part.MAYBE_SIDEBAR:
                is_note = owned or (main and node.tag == "aside" and not self.has_article)
                return not is_note or _is_mostly_links(node)
            case Part.MAYBE_MENU:
                return _is_mostly_links(node) and not self._is_listing(candidate)
            case Part.MAYBE_COOKIE_BANNER:
                if owned or main or _size(node) > _SHORT:
                    return False
                return bool(_ASKS_CONSENT.search(" ".join(node.text(separator=" ").split())))
            case Part.NAVIGATION_AID:
                return _size(node) < _SHORT and not node.css_first(_HEADINGS)
            case Part.NAVIGATION:
                return not self._is_listing(candidate)
            case Part.NO_SCRIPT:
                return _size(node) < _SHORT and "script" in node.text().lower()
        return True

    def _is_listing(self, candidate: _Candidate) -> bool:
        """Return whether these links are the page's main content."""
        main = self._main_around(candidate)
        if not main:
            return False
        size = _size(candidate.node)
        return self.main_sizes[main.mem_id] - size < min(size, _SHORT)

    def _wraps_content(self, candidate: _Candidate) -> bool:
        node = candidate.node
        if node.mem_id in self.around_mains:
            return True
        if candidate.part is Part.MAYBE_SIDEBAR and node.css_first("h1, article"):
            return True
        if main := self._main_around(candidate):
            return _unlinked_size(node) * 2 > self.main_sizes[main.mem_id]
        if candidate.part in (Part.MAYBE_SIDEBAR, Part.MAYBE_MENU):
            return not self.main_sizes and _unlinked_size(node) * 2 > self.unlinked_size
        # An element that was left open swallows the rest of the page.
        if node.css_first("h1, article"):
            return _unlinked_size(node) * 2 > self.unlinked_size and not self.main_sizes
        if _size(node) < _SHORT or self.main_sizes:
            return False
        size = _unlinked_size(node)
        return size > _SHORT and size > 0.8 * self.unlinked_size

    def _main_around(self, candidate: _Candidate) -> LexborNode | None:
        return next((node for node in candidate.ancestors if node.mem_id in self.main_sizes), None)

    def _has_only_headings_outside(self, skipped: Skipped) -> bool:
        pending = [self.body]
        while pending:
            node = pending.pop()
            if node.is_text_node:
                if without_controls(node.text_content or "").strip():
                    return False
            elif node.mem_id not in skipped and node.tag not in ("h1", "h2", "h3", "svg"):
                pending += reversed(list(node.iter(include_text=True)))
        return True

    def _title_in(self, header: LexborNode, skipped: Skipped) -> LexborNode | None:
        """Return the heading in `header` if it is the page's title and not the site's name.

        It counts as the site's name if it is a link, or if the content has an <h1> of its own.
        """
        title = header.css_first("h1, h2")
        if not title or _is_mostly_links(title):
            return None
        for heading in self.body.css("h1"):
            if not any(node.mem_id in skipped for node in _ancestors(heading)):
                return None
        return title

    @cached_property
    def mains(self) -> list[LexborNode]:
        return self.body.css(_MAIN)[:10]

    @cached_property
    def main_sizes(self) -> dict[int, int]:
        return {main.mem_id: size for main in self.mains if (size := _size(main))}

    @cached_property
    def around_mains(self) -> set[int]:
        return {node.mem_id for main in self.mains for node in _ancestors(main)}

    @cached_property
    def has_article(self) -> bool:
        return self.body.css_first("article") is not None

    @cached_property
    def unlinked_size(self) -> int:
        return _unlinked_size(self.body)


def _candidate_at(node: LexborNode) -> _Candidate | None:
    tag = node.tag or ""
    if tag in ("html", "body", "main", "article") or not (part := part_of(tag, node.attributes)):
        return None
    ancestors = _ancestors(node)
    return _Candidate(node, part, ancestors) if len(ancestors) < _DEEPEST else None


def _ancestors(node: LexborNode) -> list[LexborNode]:
    """Return the nearest `_DEEPEST` ancestors, from the parent up."""
    found: list[LexborNode] = []
    while len(found) < _DEEPEST and (parent := node.parent) and parent.is_element_node:
        found.append(node := parent)
    return found


def _links_beside(title: LexborNode, header: LexborNode) -> Iterator[int]:
    inner = title
    while inner.mem_id != header.mem_id and (outer := inner.parent):
        for sibling in outer.iter():
            if sibling.mem_id != inner.mem_id and (
                sibling.tag == "nav" or _is_mostly_links(sibling)
            ):
                yield sibling.mem_id
        inner = outer


def _size(node: LexborNode) -> int:
    return len(node.text().encode().translate(None, b" \t\r\n"))


def _unlinked_size(node: LexborNode) -> int:
    return _size(node) - sum(map(_size, node.css("a[href]")))


def _is_mostly_links(node: LexborNode) -> bool:
    return _unlinked_size(node) * 2 < _size(node)
