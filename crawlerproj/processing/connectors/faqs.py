"""Finds questions with their answers, in schema.org items and in ordinary HTML."""

import re
import unicodedata

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.html_tree import copy_of
from crawlerproj.core.extract.visible_text import Skipped, text_from
from crawlerproj.core.model.entity import FAQ, Entity, entity_id
from crawlerproj.processing.connectors.collector import EntityCollector
from crawlerproj.processing.connectors.item_graph import Graph, Item, listed
from crawlerproj.processing.text.boilerplate import boilerplate_of
from crawlerproj.processing.text.browser_view import show_as_browser

_LONGEST_QUESTION = 500
_MOST_WRAPPERS = 4
_MARKS = "?\uff1f\u061f"
_WIDE_MARKS = [mark.encode() for mark in _MARKS[1:]]
_MARK = re.compile(f"[{_MARKS}]")
_MARK_BEFORE_TAG = re.compile(rb"\?(?>&#?\w++;|[^<>?\w])*+<")
_MARK_AS_ENTITY = re.compile(rb"&(?:quest|#0*+(?:63|65311|1567)|#x0*+(?:3f|ff1f|61f));")
# What follows the mark may be a permalink sign or an accordion's plus.
_QUESTION = re.compile(rf"(\W*+\w.*[{_MARKS}][!\"'\u201d\u2019\u00bb)]*)\W{{0,6}}")
_OPTIONAL_ARGUMENT = re.compile(r" \?[\w-]")  # A synopsis may read "open file ?mode?".
_NUMBERING = re.compile(r"^(?:q\d*\s?[:.)]|\d+(?:\.\d+)*[.)](?=\s))\s*")
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_WORD = re.compile(r"\w")
_LEVELS = {f"h{level}": level for level in range(1, 7)}
_QUESTION_TAGS = ", ".join([*_LEVELS, "dt", "summary"])
_ASKS_FOR_FEEDBACK = re.compile(
    r"(?:(?:was|is|did you find) (?:this|that|it)|was the)"
    r"(?: (?:page|article|answer|content|information|guide|post|section|topic))?"
    r" (?:helpful|useful)(?: to you)?\W*|did this (?:help|answer your question)\W*",
    re.IGNORECASE,
)
_PROSE_SIGN = re.compile("[,;&\u3001\uff0c\u060c]")
_MENU_ROLES = ("navigation", "menu", "menubar", "contentinfo")


def may_have_questions(lowered: bytes) -> bool:
    """Return whether the page may hold a question. This cheap test rules out most pages."""
    return bool(
        _MARK_BEFORE_TAG.search(lowered)
        or _MARK_AS_ENTITY.search(lowered)
        # A single byte is looked for far faster, and most pages lack even that.
        or any(mark[:1] in lowered and mark in lowered for mark in _WIDE_MARKS)
    )


def add_from_schema_org(graph: Graph, collector: EntityCollector) -> None:
    for item in graph.items:
        if item.is_question:
            answers = listed(item.properties.get("acceptedAnswer")) or sorted(
                listed(item.properties.get("suggestedAnswer")), key=_votes, reverse=True
            )
            texts = (
                a.text("text", "description", "name") if isinstance(a, Item) else a for a in answers
            )
            answer = next((text for text in texts if text and isinstance(text, str)), "")
            _add(item.text("name", "headline", "text"), answer, collector)


def add_from_html(tree: LexborHTMLParser, collector: EntityCollector) -> None:
    if not any(_question(node, collector) for node in tree.css(_QUESTION_TAGS)):
        return
    tree = copy_of(tree)  # The rewriting strips tags.
    show_as_browser(tree)
    boilerplate = boilerplate_of(tree.body) if tree.body else set()
    asked = [
        (node, text) for node in tree.css(_QUESTION_TAGS) if (text := _question(node, collector))
    ]
    question_ids = {node.mem_id for node, _ in asked}
    for node, question in asked:
        if _ASKS_FOR_FEEDBACK.fullmatch(question):
            continue
        if not _is_out_of_place(node, question_ids, boilerplate, collector):
            _add(question, _answer(node, question_ids, boilerplate, collector), collector)


def _add(question: str, answer: str, collector: EntityCollector) -> None:
    question, answer = " ".join(question.split()), " ".join(answer.split())
    wording = unicodedata.normalize("NFKC", question).casefold().translate(_QUOTES)
    faq_id = entity_id(FAQ, collector.url, _NUMBERING.sub("", wording).rstrip(_MARKS + " "))
    if question and answer and faq_id not in collector:
        collector.add(
            Entity(faq_id, FAQ, collector.url, {"question": question, "answer": answer}, {}, FAQ)
        )


def _votes(answer: object) -> int:
    votes = answer.text("upvoteCount") if isinstance(answer, Item) else ""
    return int(votes) if re.fullmatch(r"-?\d{1,9}", votes) else 0


def _question(node: LexborNode, collector: EntityCollector) -> str | None:
    raw = node.text()
    collector.spend(1 + len(raw) // 50)
    if not _MARK.search(raw):
        return None
    text, _ = text_from(node.first_child, collector.spend, _is_icon)
    found = _QUESTION.fullmatch(text) if len(text) <= _LONGEST_QUESTION else None
    return found[1] if found and not _OPTIONAL_ARGUMENT.search(text) else None


def _is_out_of_place(
    node: LexborNode, question_ids: set[int], boilerplate: Skipped, collector: EntityCollector
) -> bool:
    """Return whether the node is in boilerplate, or inside another question's <summary> or <dt>."""
    above = node.parent
    while above is not None and above.is_element_node:
        collector.spend(2)
        if above.mem_id in question_ids or _is_boilerplate(above, boilerplate):
            return True
        above = above.parent
    return False


def _answer(
    question: LexborNode, question_ids: set[int], boilerplate: Skipped, collector: EntityCollector
) -> str:
    tag = question.tag or ""
    links: list[str] = []

    def ends(node: LexborNode) -> bool:
        if node.mem_id in question_ids:
            return True
        if tag in _LEVELS:
            return _LEVELS.get(node.tag or "", 7) <= _LEVELS[tag]
        return node.tag == tag and _parent_id(node) == _parent_id(question)

    def skips(node: LexborNode) -> bool:
        if node.tag == "a":
            links.append(text_from(node.first_child, collector.spend)[0])
        return node.tag == "button" or _is_icon(node) or _is_boilerplate(node, boilerplate)

    # Accordions wrap the heading, and the answer follows the wrapper.
    start = _last_term(question, collector) if tag == "dt" else question
    for _ in range(_MOST_WRAPPERS + 1):
        answer, ended = text_from(start.next, collector.spend, skips, ends)
        if _WORD.search(answer):
            return "" if _is_menu(answer, links) else answer
        wrapper = start.parent
        if ended or tag not in _LEVELS or wrapper is None:
            break
        if wrapper.tag in ("body", "main", "article", "section", "li", "td"):
            break
        start = wrapper
    return ""


def _last_term(term: LexborNode, collector: EntityCollector) -> LexborNode:
    """Return the last of consecutive <dt> terms, since they share the definition that follows."""
    node = term.next
    while node is not None and (node.tag == "dt" or not node.is_element_node):
        collector.spend()
        if node.tag == "dt":
            term = node
        node = node.next
    return term


def _is_menu(answer: str, links: list[str]) -> bool:
    """Return whether the answer is nothing but links, without even a comma between them."""
    linked = "".join(links)
    is_prose = len(_PROSE_SIGN.findall(answer)) > len(_PROSE_SIGN.findall(linked))
    return len(links) > 1 and _letters(answer) <= _letters(linked) and not is_prose


def _parent_id(node: LexborNode) -> int | None:
    return node.parent.mem_id if node.parent else None


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _is_boilerplate(node: LexborNode, boilerplate: Skipped) -> bool:
    if node.mem_id in boilerplate:
        return True
    return node.tag in ("nav", "footer") or node.attrs.get("role") in _MENU_ROLES


def _is_icon(node: LexborNode) -> bool:
    """Return whether the node is an icon, whose text is a glyph's name such as expand_more."""
    if node.tag not in ("i", "span"):
        return False
    classes = node.attrs.get("class") or ""
    return node.attrs.get("aria-hidden") == "true" or classes.startswith(
        ("material-icons", "material-symbols")
    )
