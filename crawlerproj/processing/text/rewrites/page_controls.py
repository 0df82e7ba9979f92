"""Removes permalinks, edit links, links to the top of the page, and comment forms."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from crawlerproj.processing.text.rewrites.nodes import (
    HEADINGS,
    ancestors,
    attribute,
    has_words,
    names_of,
    remove,
    short_text,
    spelled,
    text_after,
    text_before,
)

SELECTOR = "[class*=editsection], a[href*='action=edit'], :is(a, button)[class*=top i]"

_PERMALINK = re.compile(r"\b(?:header-?link|hash-?link|permalink|anchor(?:js)?(?:-link)?)\b")
_PERMALINK_SIGNS = frozenset("¶#§🔗⚓∞\uf0c1")
_TO_TOP = re.compile(r"\b(?:(?:back|scroll|go|return)[- ]?(?:to[- ]?(?:the )?)?top|to-?top)\b|[↑⬆]")
_EDIT_SECTION = re.compile(r"(?<!\S)(?:mw-)?editsection(?!\S)")
_FIELDS = frozenset({"label", "button", "textarea", "legend"})
_NOT_IN_COMMENT_FORMS = "h1, main, article, address, select, img[itemprop], input[type=number]"
_LONGEST_NOTICE = 300


def top_ids(body: LexborNode) -> set[str]:
    """Return the fragments that lead to the top of the page: those before its first text."""
    found = {"top"}
    for node in islice(body.traverse(include_text=True, skip_empty=True), 30):
        if node.is_text_node or node.tag in HEADINGS or node.tag in ("section", "article"):
            break
        if node.is_element_node:
            found.update((attribute(node, "id"), attribute(node, "name")))
    return found - {""}


def remove_if_page_link(link: LexborNode, tops: set[str]) -> None:
    """Remove a link within the page if it is a permalink or leads to the top."""
    text = short_text(link, 80)
    if not text:
        return
    fragment = attribute(link, "href")[1:]
    in_heading = any(outer.tag in HEADINGS or outer.tag == "dt" for outer in ancestors(link, 2))
    if text.strip("\u200b\ufe0e\ufe0f") in _PERMALINK_SIGNS:
        remove(link)
    elif in_heading:
        if _PERMALINK.search(names_of(link)) and (not has_words(text) or _is_beside_words(link)):
            remove(link)
    elif len(text) <= 30 and (
        fragment in tops or _TO_TOP.search(f"{text.lower()} {spelled(fragment)}")
    ):
        if not _is_beside_words(link) and not link.css_first("h1, h2, h3"):
            remove(link)


def is_named_control(names: str) -> bool:
    return bool(_EDIT_SECTION.search(names) or _TO_TOP.search(names))


def remove_named_control(node: LexborNode) -> None:
    if short_text(node, 80) is not None:
        remove(node)


def remove_if_edit_link(link: LexborNode) -> None:
    """Remove a wiki's link to its editor, and the brackets around it."""
    if "redlink=" in attribute(link, "href"):
        return  # This link names a page that is not written yet, within a sentence.
    for node in [*ancestors(link, 1), link]:
        text = short_text(node, 40) or ""
        if text.startswith("[") and text.endswith("]") and node.tag not in HEADINGS:
            remove(node)
            return


def remove_if_comment_form(textarea: LexborNode, judged: set[int]) -> None:
    """Remove the form around a text area if it holds nothing but a few fields and a notice."""
    form = next((outer for outer in ancestors(textarea, 8) if outer.tag == "form"), None)
    if form is None or form.mem_id in judged:
        return
    judged.add(form.mem_id)
    if short_text(form, 3000, 300) is None or form.css_first(_NOT_IN_COMMENT_FORMS):
        return
    notice = _text_outside_fields(form)
    # A digit may be a price, a telephone number or an opening hour.
    if (
        len(notice) > _LONGEST_NOTICE
        or any(map(str.isdigit, notice))
        or form.css_first("[readonly]")
    ):
        return
    for box in ancestors(form, 1):
        others = (each for each in box.iter(include_text=True) if each.mem_id != form.mem_id)
        shown = [each for each in islice(others, 20) if short_text(each) != ""]
        if len(shown) == 1 and shown[0].tag in HEADINGS - {"h1"}:
            remove(shown[0])
    remove(form)


def _is_beside_words(node: LexborNode) -> bool:
    return has_words(text_before(node) + text_after(node))


def _text_outside_fields(form: LexborNode) -> str:
    texts, pending = [], [form]
    while pending:
        node = pending.pop()
        if node.is_text_node:
            texts += (node.text_content or "").split()
        elif node.tag not in _FIELDS and "display:none" not in _style(node):
            pending += node.iter(include_text=True)
    return " ".join(texts)


def _style(node: LexborNode) -> str:
    return attribute(node, "style").replace(" ", "") if node.is_element_node else ""
