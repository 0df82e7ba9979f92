"""Finds the text that answers each of a page's questions."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.visible_text import INLINE, text_from
from crawlerproj.processing.connectors.collector import EntityCollector
from crawlerproj.processing.connectors.questions import LEVELS, WORD, Question, is_bold, is_icon

_MOST_WRAPPERS = 4
_PROSE_SIGN = re.compile("[,;&\u3001\uff0c\u060c]")
_MENU_ROLES = ("navigation", "menu", "menubar", "contentinfo")
_TARGETS = ("data-bs-target", "data-target", "href")
_FORM_FIELDS = ("input", "textarea")


class Answers:
    def __init__(
        self,
        tree: LexborHTMLParser,
        questions: list[Question],
        is_boilerplate: Callable[[LexborNode], bool],
        collector: EntityCollector,
    ) -> None:
        self._tree, self._spend, self._questions = tree, collector.spend, questions
        self._fits_the_rules = is_boilerplate
        self._asked = {q.node.mem_id for q in questions}
        self.runs_into: dict[int, int] = {}  # An answer ended where this other question began.

    def is_out_of_place(self, question: Question) -> bool:
        """Return whether the question is in boilerplate, or inside another's <summary> or <dt>."""
        above = question.node.parent
        while above is not None and above.is_element_node:
            self._spend(2)
            if above.mem_id in self._asked or self._is_boilerplate(above):
                return True
            if question.form != "title" and _is_no_place_for_faqs(above):
                return True
            above = above.parent
        return False

    def to(self, question: Question, listed: set[int]) -> str:
        """Return the answer, or nothing. It ends at a question whose node is in `listed`."""
        links: list[str] = []
        fields: list[LexborNode] = []

        def skips(node: LexborNode) -> bool:
            if node.tag == "a":
                links.append(text_from(node.first_child, self._spend)[0])
            elif node.tag in _FORM_FIELDS and not _opens_a_panel(node):
                fields.append(node)
            return node.tag == "button" or is_icon(node) or self._is_boilerplate(node)

        def ends(node: LexborNode) -> bool:
            if node.mem_id in listed:
                self.runs_into[question.node.mem_id] = node.mem_id
            return node.mem_id in listed or is_past(node)

        if panel := self._panel_of(question):
            answer = text_from(panel.first_child, self._spend, skips)[0]
        elif question.form == "toggle" and (name := _target_of(question)) and not self._by_id[name]:
            return ""  # A script adds the panel when it is opened.
        else:
            is_past = self._end_of(question)
            answer = self._text_after(question, skips, ends)
        # A question above form fields is their label, as in a login or a quiz.
        is_label = fields and question.form != "title"
        return "" if is_label or _is_menu(answer, links) else answer

    def _panel_of(self, question: Question) -> LexborNode | None:
        """Return the element that the question's toggle opens, unless its id is used twice."""
        name = _target_of(question)
        if not name or self._claims[name] > 1 or len(panels := self._by_id[name]) != 1:
            return None
        around = question.wrappers[0].parent
        while around is not None and around.mem_id != panels[0].mem_id:
            self._spend(1)
            around = around.parent
        return panels[0] if around is None else None

    def _text_after(
        self,
        question: Question,
        skips: Callable[[LexborNode], bool],
        ends: Callable[[LexborNode], bool],
    ) -> str:
        start = question.node
        if start.tag == "dt":
            start = self._last_term(start)
        # Accordions and page builders wrap the question, and the answer follows the wrapper.
        for _ in range(_MOST_WRAPPERS + 1):
            answer, ended = text_from(start.next, self._spend, skips, ends)
            if WORD.search(answer):
                return answer
            wrapper = start.parent
            if ended or question.node.tag not in LEVELS or wrapper is None:
                break
            if wrapper.tag in ("body", "main", "article", "section", "li", "td"):
                break
            start = wrapper
        return ""

    def _end_of(self, question: Question) -> Callable[[LexborNode], bool]:
        """Return a test for the first element that is no longer part of the answer."""
        own, tag = question.node, question.node.tag or ""
        if tag in LEVELS:
            return lambda node: LEVELS.get(node.tag or "", 7) <= LEVELS[tag]
        if question.form == "title":
            return lambda node: node.tag == tag and _are_siblings(node, own)
        if question.form == "toggle" and (panel := self._next_with_words(own)):
            after = self._next_with_words(panel) if panel.tag in ("div", "section") else None
            kind = (tag, own.attrs.get("class"))
            return lambda node: (
                _are_siblings(node, own)
                and (
                    (after is not None and node.mem_id == after.mem_id)
                    or node.tag in LEVELS
                    or (kind[1] is not None and (node.tag, node.attrs.get("class")) == kind)
                )
            )
        return lambda node: node.tag in LEVELS or node.tag == "hr" or self._is_bold_line(node, own)

    def _is_bold_line(self, node: LexborNode, question: LexborNode) -> bool:
        """Return whether the node is a title that is written in the same way as the question."""
        if node.tag != question.tag or node.tag in INLINE or not _are_siblings(node, question):
            return False
        inner = next((each for each in node.iter() if is_bold(each)), None)
        text = text_from(node.first_child, self._spend)[0]
        is_title = len(text) < 80 and not text.endswith((".", "!", ":"))
        return is_title and inner is not None and " ".join(inner.text().split()) == text != ""

    def _next_with_words(self, node: LexborNode) -> LexborNode | None:
        after = node.next
        while after is not None and not WORD.search(after.text()):
            self._spend(2)
            after = after.next
        return after

    def _last_term(self, term: LexborNode) -> LexborNode:
        """Return the last of consecutive <dt> terms, since they share the definition after them."""
        node = term.next
        while node is not None and (node.tag == "dt" or not node.is_element_node):
            self._spend(1)
            if node.tag == "dt":
                term = node
            node = node.next
        return term

    def _is_boilerplate(self, node: LexborNode) -> bool:
        is_menu = node.tag in ("nav", "footer") or node.attrs.get("role") in _MENU_ROLES
        return is_menu or self._fits_the_rules(node)

    @cached_property
    def _claims(self) -> Counter[str]:
        targets = {(_target_of(question), question.text) for question in self._questions}
        return Counter(name for name, _ in targets)

    @cached_property
    def _by_id(self) -> defaultdict[str | None, list[LexborNode]]:
        found = defaultdict(list)
        for node in self._tree.css("[id]"):
            found[node.id].append(node)
        return found


def _target_of(question: Question) -> str:
    for node in question.wrappers:
        attributes = node.attributes
        if name := attributes.get("aria-controls"):
            return name.strip().removeprefix("#")
        if any(key.endswith("-toggle") for key in attributes):
            links = (attributes.get(key) or "" for key in _TARGETS)
            return next((link[1:] for link in links if link.startswith("#")), "")
    return ""


def _is_no_place_for_faqs(node: LexborNode) -> bool:
    if node.tag in LEVELS or node.tag in ("dialog", "blockquote", "th"):
        return True
    is_teaser = node.tag == "a" and not (node.attrs.get("href") or "#").startswith("#")
    return is_teaser or node.attrs.get("role") in ("dialog", "alertdialog", "alert")


def _opens_a_panel(field: LexborNode) -> bool:
    """Return whether the field is hidden, or the check box of an accordion without scripts."""
    return field.attrs.get("type") in ("checkbox", "hidden")


def _are_siblings(one: LexborNode, other: LexborNode) -> bool:
    return bool(one.parent and other.parent and one.parent.mem_id == other.parent.mem_id)


def _is_menu(answer: str, links: list[str]) -> bool:
    """Return whether the answer is nothing but links, without even a comma between them."""
    linked = "".join(links)
    is_prose = len(_PROSE_SIGN.findall(answer)) > len(_PROSE_SIGN.findall(linked))
    return len(links) > 1 and _letters(answer) <= _letters(linked) and not is_prose


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))
