"""Finds questions with their answers, in schema.org items and in ordinary HTML."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.model.entity import FAQ, Entity, entity_id
from crawlerproj.processing.connectors.answers import Answers
from crawlerproj.processing.connectors.collector import EntityCollector
from crawlerproj.processing.connectors.item_graph import Graph, Item, listed
from crawlerproj.processing.connectors.questions import (
    LEVELS,
    MARKS,
    Question,
    comes_first,
    questions_in,
)
from crawlerproj.processing.text.boilerplate import boilerplate_test
from crawlerproj.processing.text.browser_view import show_as_browser

_NUMBERING = re.compile(r"^(?:q\d*\s?[:.)]|\d+(?:\.\d+)*[.)](?=\s))\s*")
_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_ASKS_FOR_FEEDBACK = re.compile(
    r"(?:(?:was|is|did you find) (?:this|that|it)|was the)"
    r"(?: (?:page|article|answer|content|information|guide|post|section|topic|review))?"
    r" (?:helpful|useful)(?: to you)?\W*|did this (?:help|answer your question)\W*",
    re.IGNORECASE,
)
_CALLS_TO_ACTION = re.compile(
    r"\W*(?:ready|still|interested|(?:have|got) (?:a|any|more|other) questions?)\b", re.IGNORECASE
)
_ASKS_THE_READER = re.compile(
    rf"{_CALLS_TO_ACTION.pattern}|\W*(?:need|want|looking|got|not sure|have an?|did you know"
    r"|(?:do )?you want|would you like|forgot|already|don.t have|new to)\b",
    re.IGNORECASE,
)
_NAMES_FAQS = re.compile(
    r"\bfaqs?\b|frequently.asked|common.questions|questions.(?:and|&).answers|\bq ?& ?a\b"
    r"|h\w+ufig\w* (?:gestellte )?fragen|questions fr\wquent|preguntas frecuentes"
    r"|domande frequenti|veelgestelde|perguntas frequentes",
    re.IGNORECASE,
)
_LONGEST_ANSWER_IN_A_SERIES = 2000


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


def add_from_html(tree: LexborHTMLParser, marks: str, collector: EntityCollector) -> None:
    """Add the FAQs of a page. This rewrites `tree` as a browser shows it."""
    show_as_browser(tree)
    if not (tree.body and (questions := list(questions_in(tree, marks, collector)))):
        return
    answers = Answers(tree, questions, boilerplate_test(tree.body), collector)
    for question, answer in _faqs(tree, questions, answers, collector):
        _add(question, answer, collector)


def _faqs(
    tree: LexborHTMLParser, questions: list[Question], answers: Answers, collector: EntityCollector
) -> Iterator[tuple[str, str]]:
    everywhere = {question.node.mem_id for question in questions}
    questions = [question for question in questions if not answers.is_out_of_place(question)]
    lines = [question for question in questions if question.form == "line"]
    unlisted = {line.node.mem_id for line in lines}
    if any(map(_is_a_real_question, lines)):
        unlisted -= _in_a_series(lines, answers, everywhere) | _announced(tree, lines, collector)
    toggles = [question for question in questions if question.form == "toggle"]
    if not any(map(_is_a_real_question, toggles)):
        unlisted |= {toggle.node.mem_id for toggle in toggles}
    ends = everywhere - unlisted
    for question in questions:
        if question.node.mem_id in unlisted or _ASKS_FOR_FEEDBACK.fullmatch(question.text):
            continue
        if answer := answers.to(question, ends if question.form == "title" else everywhere):
            yield question.text, answer


def _is_a_real_question(question: Question) -> bool:
    """Rule out a call to action, and a turn of phrase such as "The result?"."""
    text = _NUMBERING.sub("", question.text.lower())
    is_short = text.isascii() and text.count(" ") < 2
    return not (is_short or _ASKS_THE_READER.match(text) or _ASKS_FOR_FEEDBACK.fullmatch(text))


def _in_a_series(lines: list[Question], answers: Answers, everywhere: set[int]) -> set[int]:
    """Return the lines that follow one another with a short answer between them."""
    runs = [lines[:1]]
    for first, second in pairwise(lines):
        is_answered = 0 < len(answers.to(first, everywhere)) <= _LONGEST_ANSWER_IN_A_SERIES
        follows = answers.runs_into.get(first.node.mem_id) == second.node.mem_id
        if not (is_answered and (follows or _head_like_items(first.node, second.node))):
            runs.append([])
        runs[-1].append(second)
    series = (run for run in runs if sum(map(_is_a_real_question, run)) > 1)
    return {q.node.mem_id for run in series for q in run if not _CALLS_TO_ACTION.match(q.text)}


def _head_like_items(*nodes: LexborNode) -> bool:
    """Return whether each node begins an item of its own, in the same list."""
    items = {item.mem_id: item for node in nodes if (item := node.parent)}.values()
    kinds = {(item.tag, item.parent and item.parent.mem_id) for item in items}
    return len(items) == len(nodes) and len(kinds) == 1 and all(map(comes_first, nodes))


def _announced(
    tree: LexborHTMLParser, lines: list[Question], collector: EntityCollector
) -> set[int]:
    """Return the real questions on a page, or under a heading, that says that it has FAQs."""
    real = {line.node.mem_id for line in lines if _is_a_real_question(line)}
    titles = (node.text() for node in tree.css("title, h1")[:5])
    if any(map(_NAMES_FAQS.search, [collector.url, *titles])):
        return real
    if not any(_NAMES_FAQS.search(node.text()) for node in tree.css(", ".join(LEVELS))[:500]):
        return set()
    announced, is_under_heading = set(), False
    for node in tree.root.traverse() if tree.root else []:
        if node.tag in LEVELS:
            is_under_heading = bool(_NAMES_FAQS.search(text := node.text()))
            collector.spend(1 + len(text) // 50)
        elif is_under_heading and node.mem_id in real:
            announced.add(node.mem_id)
    return announced


def _add(question: str, answer: str, collector: EntityCollector) -> None:
    question, answer = " ".join(question.split()), " ".join(answer.split())
    wording = unicodedata.normalize("NFKC", question).casefold().translate(_QUOTES)
    faq_id = entity_id(FAQ, collector.url, _NUMBERING.sub("", wording).rstrip(MARKS + " "))
    if question and answer and faq_id not in collector:
        collector.add(
            Entity(faq_id, FAQ, collector.url, {"question": question, "answer": answer}, {}, FAQ)
        )


def _votes(answer: object) -> int:
    votes = answer.text("upvoteCount") if isinstance(answer, Item) else ""
    return int(votes) if re.fullmatch(r"-?\d{1,9}", votes) else 0
