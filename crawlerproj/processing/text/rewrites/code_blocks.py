"""Reduces highlighted listings to their code, without line numbers and copy buttons."""

import re
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlerproj.core.extract.visible_text import preformatted_text
from crawlerproj.processing.text.rewrites.nodes import (
    ancestors,
    attribute,
    element_beside,
    names_of,
    neighbours,
    remove,
    short_text,
    spelled,
)

_GUTTER = re.compile(
    r"\b(?:lnt?|gutter|line-?(?:nos?|num\w*|nr)|(?:blob|crayon|highlighter)-nums?|select-none)\b"
)
_CODE_CELL = re.compile(r"\b(?:code|lntd)\b")
_LINE = re.compile(r"(?:^| )(?:(?:token|code|ec|cm|highlight|crayon|giallo)-?)?line(?: |$)")
_IN_LISTING = (
    "[class*=ln], [class*=line i], [class*=gutter], .select-none, [style*=user-select], [data-line]"
)
_NUMBERS = re.compile(r"[\d\s.:|]*+")
_COPY = re.compile(r"\b(?:copy|copied|copybtn|copybutton|clipboard)\b")
_COPY_CONTROL = re.compile(r"copy-?(?:btn|button|code|to-clipboard)|(?:btn|code)-copy")
_LANGUAGE = re.compile(
    r"(?:\blang(?:uage)?-|(?<!\S)highlight-(?:source-)?|\bbrush: ?)([\w+#-]{1,30})", re.ASCII
)
_NOT_LANGUAGES = ("default", "none", "wrap", "wrapper", "container")


def language_of(listing: LexborNode) -> str:
    """Return the language that the highlighter names on the listing, in it or around it."""
    for node in [*listing.css("pre, code")[:2], *ancestors(listing, 2)]:
        declared = attribute(node, "data-lang") or attribute(node, "data-language")
        found = _LANGUAGE.search(f"{attribute(node, 'class')} lang-{declared}")
        if found and found[1] not in _NOT_LANGUAGES:
            return found[1]
    return ""


def clean_listings(
    tree: LexborHTMLParser, listings: list[LexborNode], tables: list[LexborNode]
) -> None:
    """Rewrite the <pre> elements, and the tables that set line numbers beside code."""
    inner: set[int] = set()  # Each element is read once, however the listings are nested.
    for table in tables:
        if table.mem_id not in inner and _has_gutter(table):
            inner.update(node.mem_id for node in table.css("table, pre"))
            _replace_table(tree, table)
    for listing in listings:
        if listing.mem_id not in inner:
            inner.update(node.mem_id for node in listing.css("pre"))
            _clean(listing)
            _remove_gutter_beside(listing)
    if listings:
        for control in tree.css("button, clipboard-copy, :is(a, span, div)[class*=copy]")[:5000]:
            if _is_copy_button(control):
                remove(control)


def _cells(row: LexborNode) -> list[LexborNode]:
    return [cell for cell in islice(row.iter(), 10) if cell.tag in ("td", "th")]


def _has_gutter(table: LexborNode) -> bool:
    row = next((node for node in islice(table.traverse(), 10) if node.tag == "tr"), None)
    if row is None or len(cells := _cells(row)) != 2:
        return False
    numbers, code = cells
    is_named = bool(_GUTTER.search(names_of(numbers)))
    if not (is_named or _starts_with_listing(numbers)):
        return False
    return (_starts_with_listing(code) or bool(_CODE_CELL.search(names_of(code)))) and (
        _is_numbers(numbers) and (is_named or not neighbours(row))
    )


def _starts_with_listing(cell: LexborNode) -> bool:
    return any(node.tag == "pre" for node in islice(cell.traverse(), 4))


def _is_numbers(node: LexborNode) -> bool:
    """Return whether the node holds only line numbers."""
    for inner in node.traverse(include_text=True):
        # Stopping at another listing keeps nested gutters from each reading all the others.
        if inner.tag == "table" or (inner.tag == "pre" and element_beside(inner, "prev")):
            return False
        if not _NUMBERS.fullmatch(inner.text_content or ""):
            return False
    return True


def _replace_table(tree: LexborHTMLParser, table: LexborNode) -> None:
    sections = [section for section in table.iter() if section.is_element_node]
    cells = [cell for section in sections for row in section.iter() for cell in _cells(row)[-1:]]
    if not cells or not table.parent:
        return
    language = language_of(cells[0]) or language_of(table)
    for cell in cells:
        _clean(cell)
    listing = tree.create_node("pre")
    listing.insert_child("\n".join(map(preformatted_text, cells)))
    if language:
        listing.attrs["class"] = f"language-{language}"
    for outer in ancestors(table, 3):
        # Crayon keeps the same code in a text area, for copying.
        twin = element_beside(outer, "prev")
        if twin and "plain-wrap" in names_of(twin):
            remove(twin)
    table.replace_with(listing, move=True)


def _clean(listing: LexborNode) -> None:
    lines = []
    for node in {node.mem_id: node for node in listing.css(_IN_LISTING)}.values():
        if node.mem_id == listing.mem_id or node.tag == "code":
            continue
        names = spelled(attribute(node, "class"))
        if _LINE.search(names):
            lines.append(node)
        elif _GUTTER.search(names) or "user-select:none" in _style(node):
            text = short_text(node)
            if text is not None and _NUMBERS.fullmatch(text):
                node.decompose(recursive=False)
            elif text is None and node.parent and node.parent.mem_id == listing.mem_id:
                _remove_if_numbers(node)
        elif "data-line" in node.attrs:
            lines.append(node)
    for line in lines:
        if not _ends_with_break(line):
            line.insert_child("\n")
    for button in listing.css("button"):
        if short_text(button, 30) is not None and "aria-expanded" not in button.attrs:
            remove(button)


def _style(node: LexborNode) -> str:
    return attribute(node, "style").replace(" ", "")


def _ends_with_break(line: LexborNode) -> bool:
    after = line.next
    if after is None or after.tag == "br" or "\n" in (after.text_content or ""):
        return True
    last = line
    for _ in range(10):
        last = last.last_child or last
    return last.tag == "br" or (last.text_content or "").endswith("\n")


def _remove_gutter_beside(listing: LexborNode) -> None:
    for node in [listing, *ancestors(listing, 1)]:
        gutter = element_beside(node, "prev")
        if gutter and gutter.tag != "td" and _GUTTER.search(names_of(gutter)):
            _remove_if_numbers(gutter)


def _remove_if_numbers(node: LexborNode) -> None:
    if _is_numbers(node):
        remove(node)


def _is_copy_button(control: LexborNode) -> bool:
    labels = " ".join(attribute(control, name) for name in ("class", "aria-label", "title"))
    if control.tag == "button" and "aria-expanded" not in control.attrs:
        if any(node.tag == "pre" for node in neighbours(control)):
            return short_text(control, 20) is not None
        text = short_text(control, 20)
        return text is not None and bool(_COPY.search(spelled(f"{labels} {text}")))
    # Elsewhere "copy" often means prose, so the class has to name a control.
    is_named = control.tag == "clipboard-copy" or _COPY_CONTROL.search(spelled(labels))
    return bool(is_named) and short_text(control, 20) is not None and not control.css_first("code")
