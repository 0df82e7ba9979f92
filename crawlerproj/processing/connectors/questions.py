"""Finds the elements of a page that ask a question, and tells how each is set apart."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.visible_text import HIDDEN_TAGS, INLINE, text_from
from crawlerproj.processing.connectors.collector import EntityCollector

MARKS = "?\uff1f\u061f"
LEVELS = {f"h{level}": level for level in range(1, 7)}
WORD = re.compile(r"\w")

_LONGEST_QUESTION = 500
_DEEPEST = 8
_WIDE_MARKS = [mark.encode() for mark in MARKS[1:]]
_MARK_BEFORE_TAG = re.compile(rb"\?(?>&#?\w++;|[^<>?\w])*+<")
_MARK_AS_ENTITY = re.compile(rb"&(?:quest|#0*+(?:63|65311|1567)|#x0*+(?:3f|ff1f|61f));")
_ENDS_IN_A_MARK = re.compile(rf"[{MARKS}][^\w{MARKS}]*+$")
# What follows the mark may be a permalink sign or an accordion's plus.
_QUESTION = re.compile(rf"(\W*+\w.*[{MARKS}][!\"'\u201d\u2019\u00bb)]*)\W{{0,6}}")
_OPTIONAL_ARGUMENT = re.compile(r" \?[\w-]")  # A synopsis may read "open file ?mode?".
_TITLE_TAGS = frozenset([*LEVELS, "dt", "summary"])
_ACCORDION_NAME = re.compile(r"accord[ie]on|faq|collaps|spoiler|disclosure|toggle.?title", re.I)
_QUESTION_NAME = re.compile(r"question|toggle|expand|\bbutton\b", re.I)
_OPENS_ELSEWHERE = re.compile("modal|dialog|tooltip|popover|popup|dropdown|offcanvas|menu", re.I)
_BOLD_STYLE = re.compile(r"font-weight:\s*(?:bold|[6-9]00)", re.I)
_BOLD_CLASS = re.compile(r"(?<![a-z])(?:semi)?bold\b", re.I)
_LABELLED = re.compile(r"Q\d*\s?[:.]\s")

# A title is a heading, <dt> or <summary>. A toggle opens a panel. A line is set apart in a way
# that is also used for other purposes, such as bold type.
Form = Literal["title", "toggle", "line"]


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    form: Form
    node: LexborNode  # The answer follows this element.
    wrappers: list[LexborNode]  # These hold nothing but the question. The innermost is first.


def marks_in(lowered: bytes) -> str:
    """Return the question marks that may end a question. This cheap test rules out most pages."""
    if _MARK_AS_ENTITY.search(lowered):
        return MARKS
    # A single byte is looked for far faster, and most pages lack even that.
    wide = (mark.decode() for mark in _WIDE_MARKS if mark[:1] in lowered and mark in lowered)
    return "?" * bool(_MARK_BEFORE_TAG.search(lowered)) + "".join(wide)


def questions_in(
    tree: LexborHTMLParser, marks: str, collector: EntityCollector
) -> Iterator[Question]:
    """Yield the page's questions in order. The search goes outward from each question mark."""
    with_a_mark = ", ".join(f':lexbor-contains("{mark}")' for mark in marks)
    texts: dict[int, str | None] = {}
    seen: set[int] = set()
    for node in tree.body.css(with_a_mark) if tree.body else []:
        collector.spend()
        if node.tag in HIDDEN_TAGS:
            continue
        if _ENDS_IN_A_MARK.search(own_text := node.text(deep=False)):
            question = _question_at(node, texts, collector)
        else:
            question = _labelled_line(node) if _LABELLED.match(own_text) else None
        if question and question.node.mem_id not in seen:
            seen.add(question.node.mem_id)
            yield question


def is_icon(node: LexborNode) -> bool:
    """Return whether the node is an icon, whose text is a glyph's name such as expand_more."""
    if node.tag not in ("i", "span"):
        return False
    classes = node.attrs.get("class") or ""
    return node.attrs.get("aria-hidden") == "true" or classes.startswith(
        ("material-icons", "material-symbols")
    )


def comes_first(node: LexborNode) -> bool:
    """Return whether no words come before the node in its parent."""
    return not any(WORD.search(before.text()) for before in _before(node))


def is_bold(node: LexborNode) -> bool:
    if node.tag in ("b", "strong"):
        return True
    style, classes = node.attrs.get("style") or "", node.attrs.get("class") or ""
    return bool(_BOLD_STYLE.search(style) or _BOLD_CLASS.search(classes))


def _labelled_line(block: LexborNode) -> Question | None:
    """Return the question of a block in the form "Q: Why?<br>A: Because."."""
    first = block.first_child
    if first and first.is_text_node and first.next and first.next.tag == "br":
        text = " ".join(first.text().split())
        if len(text) <= _LONGEST_QUESTION and (found := _QUESTION.fullmatch(text)):
            return Question(found[1], "line", first, [])
    return None


def _question_at(
    node: LexborNode, texts: dict[int, str | None], collector: EntityCollector
) -> Question | None:
    wrappers: list[LexborNode] = []
    text, above = "", node
    for _ in range(_DEEPEST):
        if above.mem_id not in texts:
            texts[above.mem_id] = _wording(above, collector)
        if not (wording := texts[above.mem_id]):
            if above.tag not in INLINE:
                break
        elif above.tag in _TITLE_TAGS:
            text, wrappers = wording, [*wrappers, above]
        elif text and _is_same(text, wording):
            wrappers.append(above)
        elif not wrappers or not _begins_a_line(wrappers[-1], collector):
            text, wrappers = wording, [above]  # What came before was only the question's end.
        elif above.tag not in INLINE and above.tag != "button":
            break
        if above.parent is None or above.parent.tag == "body":
            break
        above = above.parent
    if titles := [each for each in wrappers if each.tag in _TITLE_TAGS]:
        return Question(text, "title", titles[-1], wrappers)
    if not wrappers or any(map(_leads_elsewhere, wrappers)):
        return None
    outer, names = wrappers[-1], " ".join(map(_names_of, wrappers))
    if not _begins_a_line(outer, collector):
        return None
    is_control = "aria-controls" in names or "aria-expanded" in names
    if is_control or _ACCORDION_NAME.search(names) or _heads_an_accordion(outer):
        return Question(text, "toggle", outer, wrappers)
    is_named = _QUESTION_NAME.search(names) or "role heading" in names
    if is_named or any(map(is_bold, wrappers)) or _LABELLED.match(text):
        return Question(text, "line", outer, wrappers)
    return None


def _wording(node: LexborNode, collector: EntityCollector) -> str | None:
    raw = node.text()
    collector.spend(1 + len(raw) // 500)
    is_long = len(raw) - raw.count(" ") - raw.count("\t") > 2 * _LONGEST_QUESTION
    if is_long and node.tag not in _TITLE_TAGS:  # A title's length may be that of a <style>.
        return None
    text, _ = text_from(node.first_child, collector.spend, is_icon)
    found = _QUESTION.fullmatch(text) if len(text) <= _LONGEST_QUESTION else None
    return found[1] if found and not _OPTIONAL_ARGUMENT.search(text) else None


def _is_same(inner: str, outer: str) -> bool:
    """Return whether the outer text adds at most a number or a label, such as "Q3:"."""
    return outer.endswith(inner) and bool(re.fullmatch(r"\W*Q?[\d\W]*", outer[: -len(inner)]))


def _leads_elsewhere(node: LexborNode) -> bool:
    attributes = node.attributes
    opens = (value for name, value in attributes.items() if name.endswith("-toggle") and value)
    if attributes.get("aria-haspopup") or any(map(_OPENS_ELSEWHERE.search, opens)):
        return True
    link = attributes.get("href") or "#"
    return not link.startswith(("#", "javascript:")) and "aria-expanded" not in attributes


def _names_of(node: LexborNode) -> str:
    """Return the node's tag and attributes, with those values that may name a component."""
    return f"{node.tag} " + " ".join(
        f"{name} {value}" if name in ("class", "role") or name.startswith("data-") else name
        for name, value in node.attributes.items()
    )


def _heads_an_accordion(node: LexborNode) -> bool:
    """Return whether the node is the head of an element that is named as an accordion's item."""
    item = node.parent
    is_named = item is not None and _ACCORDION_NAME.search(item.attrs.get("class") or "")
    return bool(is_named) and node.tag != "p" and comes_first(node)


def _begins_a_line(node: LexborNode, collector: EntityCollector) -> bool:
    if node.tag not in INLINE or ((first := node.first_child) and first.tag == "br"):
        return True
    for before in _before(node):
        collector.spend()
        if before.is_element_node and before.tag not in INLINE:
            break
        if WORD.search(before.text()):
            return (last := before.last_child) is not None and last.tag == "br"
    return True


def _before(node: LexborNode) -> Iterator[LexborNode]:
    before = node.prev
    while before is not None:
        if before.is_element_node or before.is_text_node:
            yield before
        before = before.prev
