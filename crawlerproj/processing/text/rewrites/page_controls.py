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

SELECTOR = "[class*=edit], a[href*='action=edit'], :is(a, button)[class*=top i]"

_PERMALINK = re.compile(r"\b(?:header-?link|hash-?link|permalink|anchor(?:js)?(?:-link)?)\b")
_SIGNS = frozenset("¶#§🔗⚓∞↩\uf0c1")
_TO_TOP = r"(?:(?:back|scroll|go|return)[- ]?(?:to[- ]?(?:the )?)?top|to-?top)"
_TO_TOP_LABEL = re.compile(
    rf"\b{_TO_TOP}\b|top of (?:the )?page|nach oben|haut de page|volver arriba|torna su"
    r"|naar boven|наверх|返回顶部|ページ(?:トップ|の先頭)|[↑⬆]"
)
_CONTROL = re.compile(
    rf"(?<!\S)(?:(?:mw-)?editsection|secedit|(?:post-)?edit-link|(?:theme-)?edit-this-page"
    rf"|(?:\w+-)?{_TO_TOP}(?:-link|-button|-btn)?)(?!\S)"
)
_COMMENT = re.compile(r"comment|reply", re.IGNORECASE)
_FIELDS = frozenset({"label", "button", "textarea", "legend", "select"})
_LONGEST_NOTICE = 400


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
    if text.strip("\u200b\ufe0e\ufe0f") in _SIGNS:
        remove(link)
    elif in_heading:
        if _PERMALINK.search(names_of(link)) and (not has_words(text) or _is_beside_words(link)):
            remove(link)
    elif len(text) <= 30:
        leads_up = fragment in tops or _TO_TOP_LABEL.search(f"{text.lower()} {spelled(fragment)}")
        if leads_up and not _is_beside_words(link) and not link.css_first("h1, h2, h3"):
            remove(link)


def is_named_control(names: str) -> bool:
    return bool(_CONTROL.search(names))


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


def remove_if_comment_form(textarea: LexborNode) -> None:
    """Remove a form for comments, and its heading, if it holds only fields and a short notice."""
    form = next((outer for outer in ancestors(textarea, 8) if outer.tag == "form"), None)
    if form is None or form.parent is None:
        return
    is_named = _COMMENT.search(f"{names_of(form)} {attribute(form, 'action')}")
    if not (is_named or _COMMENT.search(f"{names_of(textarea)} {attribute(textarea, 'name')}")):
        return
    if short_text(form, 5000, 400) is None or form.css_first("h1, main, article"):
        return
    notice = _text_outside_fields(form)
    # An order form has a field for comments too, beside its prices.
    if len(notice) > _LONGEST_NOTICE or (not is_named and any(map(str.isdigit, form.text()))):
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
        elif node.tag not in _FIELDS:
            pending += node.iter(include_text=True)
    return " ".join(texts)
