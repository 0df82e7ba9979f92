"""Writes each formula once, on one line."""

import re
from itertools import pairwise

from selectolax.lexbor import LexborNode

from crawlerproj.processing.text.rewrites.nodes import (
    ancestors,
    attribute,
    element_beside,
    replace,
)

# KaTeX, MathJax and MediaWiki put MathML and a drawing of it together in one of these.
_WRAPPER = re.compile(r"(?<!\S)(?:katex|mwe-math-element|MathJax(?:_CHTML|_SVG)?)(?!\S)")
_OPERATORS = {
    "mfrac": "/",
    "msub": "_",
    "msubsup": "_^",
    "msup": "^",
    "munder": "_",
    "munderover": "_^",
}
_SEPARATORS = {"mtable": "; ", "mtr": " "}
_NOT_DRAWN = frozenset({"annotation", "annotation-xml", "mphantom", "script", "style"})
_ONE_TERM = re.compile(r"[-\u2212]?(?:[\w.]*+|.)|\([^()]*+\)")
_INVISIBLE_OPERATORS = {0x2061: " ", 0x2062: "", 0x2063: "", 0x2064: " "}
_DEEPEST = 40


def write_mathml(formulas: list[LexborNode]) -> None:
    inner: set[int] = set()
    for math in formulas:
        if math.mem_id in inner:
            continue
        inner.update(node.mem_id for node in math.css("math"))
        text = _linear(math, 0).translate(_INVISIBLE_OPERATORS)
        whole = next(filter(_is_wrapper, ancestors(math, 3)), math)
        replace(whole, f" {text} " if attribute(math, "display") == "block" else text)


def write_tex(script: LexborNode) -> None:
    """Show the source that MathJax 2 would draw, unless the page holds the drawing already."""
    drawing = element_beside(script, "prev")
    if not drawing or "MathJax" not in attribute(drawing, "class"):
        replace(script, script.text())


def grouped(term: str) -> str:
    return term if _ONE_TERM.fullmatch(term) else f"({term})"


def _is_wrapper(node: LexborNode) -> bool:
    return node.tag == "mjx-container" or bool(_WRAPPER.search(attribute(node, "class")))


def _linear(node: LexborNode, depth: int) -> str:
    tag = node.tag or ""
    if node.is_text_node or depth > _DEEPEST:
        return node.text()
    if tag in _NOT_DRAWN or not node.is_element_node:
        return ""
    if tag == "mspace":
        return " "
    children = node.iter(include_text=True, skip_empty=True)
    parts = [_linear(child, depth + 1) for child in children if not child.is_comment_node]
    operators = _OPERATORS.get(tag)
    if operators and len(parts) == len(operators) + 1:
        first = grouped(parts[0]) if tag == "mfrac" else parts[0]
        text = first + "".join(map(str.__add__, operators, map(grouped, parts[1:])))
        # A whole number before a fraction must not join its numerator.
        return f" {text} " if tag == "mfrac" else text
    if tag == "mroot" and len(parts) == 2:
        return f"{grouped(parts[0])}^(1/{parts[1]})"
    pieces = parts[:1]
    for previous, part in pairwise(parts):
        follows_script = part[:1].isalnum() and ("^" in previous or "_" in previous)
        pieces += (_SEPARATORS.get(tag, " " if follows_script else ""), part)
    text = "".join(pieces)
    return f"√({text})" if tag == "msqrt" else text.strip()
