"""Rewrites a tree so that its text is what a browser shows.

Style sheets are not read, so the rules go by tags, attributes and widely used class names. Lexbor
finds the candidates in a few passes, and Python looks only at those.
"""

from collections import defaultdict
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.html_tree import NEVER_SHOWN
from crawlerproj.core.extract.visible_text import STRUCK
from crawlerproj.processing.text.rewrites import (
    code_blocks,
    formulas,
    icons,
    page_controls,
    protected_emails,
    screen_readers,
    shadow_dom,
    struck_text,
    superscripts,
    word_gaps,
)
from crawlerproj.processing.text.rewrites.nodes import attribute, spelled

_READINGS = ["rt", "rp", "rtc"]
_BY_TAG = ", ".join(
    [*NEVER_SHOWN, *_READINGS, *STRUCK, "sup, sub, math, pre, table, textarea, a[href^='#']"]
)
_BY_ATTRIBUTE = ", ".join(
    [
        icons.SELECTOR,
        page_controls.SELECTOR,
        protected_emails.SELECTOR,
        screen_readers.SELECTOR,
        struck_text.SELECTOR,
    ]
)
_MOST_CANDIDATES = 10_000  # This applies to each rule that looks around an element.
_MOST_FORMS = 500
# No page can forge this attribute, since a name in HTML ends at a space.
_REWRITTEN = "shown as browser"

_ByTag = defaultdict[str, list[LexborNode]]


def show_as_browser(tree: LexborHTMLParser) -> None:
    """Rewrite `tree` in place. A second call changes nothing."""
    root = tree.root
    if root is None or _REWRITTEN in root.attrs:
        return
    root.attrs[_REWRITTEN] = ""
    found = _by_tag(root)
    if shadow_dom.attach_shadow_roots(found["template"]):
        found = _by_tag(root)
    _remove_unshown(found)
    if (body := tree.body) is None:
        return
    formulas.write_mathml(found["math"])
    code_blocks.clean_listings(tree, found["pre"], found["table"])
    _remove_controls(body, found)
    _rewrite_by_attribute(tree, body)
    for tag in sorted(STRUCK):
        for node in found[tag][:_MOST_CANDIDATES]:
            struck_text.set_apart(node)
    for node in found["sup"][:_MOST_CANDIDATES]:
        superscripts.mark_superscript(node)
    for node in found["sub"][:_MOST_CANDIDATES]:
        superscripts.mark_subscript(node)
    for node in _selected(body, word_gaps.SELECTOR):
        word_gaps.separate(node)


def _by_tag(root: LexborNode) -> _ByTag:
    found: _ByTag = defaultdict(list)
    for node in root.css(_BY_TAG):
        found[node.tag or ""].append(node)
    return found


def _remove_unshown(found: _ByTag) -> None:
    for script in found["script"]:
        if attribute(script, "type").startswith("math/tex"):
            formulas.write_tex(script)
    for tag in (*NEVER_SHOWN, *_READINGS):
        for node in found[tag]:
            node.decompose(recursive=False)


def _remove_controls(body: LexborNode, found: _ByTag) -> None:
    for textarea in found["textarea"][:_MOST_FORMS]:
        page_controls.remove_if_comment_form(textarea)
    tops = page_controls.top_ids(body) if found["a"] else set()
    for link in found["a"][:_MOST_CANDIDATES]:
        page_controls.remove_if_page_link(link, tops)


def _rewrite_by_attribute(tree: LexborHTMLParser, body: LexborNode) -> None:
    labels, struck = [], []
    for node in _selected(body, _BY_ATTRIBUTE):
        attributes = node.attributes
        is_label, is_control, may_be_struck = _meaning(attribute(node, "class"))
        href, style = attributes.get("href") or "", attributes.get("style") or ""
        if "data-cfemail" in attributes or protected_emails.PATH in href:
            protected_emails.decode_email(node)
        elif is_control:
            page_controls.remove_named_control(node)
        elif "action=edit" in href:
            page_controls.remove_if_edit_link(node)
        elif is_label:
            labels.append(node)
        elif may_be_struck or "through" in style.lower() or "data-a-strike" in attributes:
            struck.append(node)
        else:
            icons.remove_if_icon(node)
    # Each of these compares an element with what the steps before have left around it.
    for node in labels:
        screen_readers.remove_repetition(node)
    for node in struck:
        struck_text.strike_if_styled(tree, node)


def _selected(body: LexborNode, selector: str) -> list[LexborNode]:
    # An element is listed once for each selector that it matches.
    nodes = {node.mem_id: node for node in body.css(selector) if node.first_child}
    nodes.pop(body.mem_id, None)
    return list(nodes.values())[:_MOST_CANDIDATES]


@lru_cache(maxsize=4096)
def _meaning(classes: str) -> tuple[bool, bool, bool]:
    names = spelled(classes)
    return (
        screen_readers.is_label(names),
        page_controls.is_named_control(names),
        struck_text.may_be_struck(names),
    )
