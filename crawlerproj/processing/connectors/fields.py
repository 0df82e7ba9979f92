"""Reads one item's fields: selects their text, transforms it, and converts it to their type."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from lxml import etree

from crawlerproj.core.extract.visible_text import HIDDEN_TAGS, INLINE, STRUCK
from crawlerproj.core.model.connector import Connector, FieldRule
from crawlerproj.core.model.entity import JSON
from crawlerproj.processing.connectors import expressions
from crawlerproj.processing.connectors.collector import MOST_BYTES, LimitReached
from crawlerproj.processing.connectors.dates import iso_date
from crawlerproj.processing.connectors.hours import opening_hours
from crawlerproj.processing.connectors.phones import has_phone_number, phone_numbers
from crawlerproj.processing.connectors.prices import price
from crawlerproj.processing.connectors.split_numbers import TAG, without_tags
from crawlerproj.processing.connectors.transforms import transformed
from crawlerproj.processing.connectors.values import absolute_url, number

_LINE_END = "\0"  # No parsed page has this character.
_PHONE_LINKS = etree.XPath("descendant-or-self::a[starts-with(@href, 'tel:')]")
_LINK_LABEL = etree.XPath("concat(preceding-sibling::node()[1][self::text()], ' ', .)")


@dataclass(slots=True)
class Row:
    fields: dict[str, JSON] = field(default_factory=dict)
    defaulted: set[str] = field(default_factory=set)
    problems: list[tuple[str, str]] = field(default_factory=list)  # Each has its field's name.
    matched: bool = False  # True if a value came from the page.


def read_row(connector: Connector, order: list[str], item: Any, url: str, base: str) -> Row:
    row, size = Row(), 0
    for name in order:
        rule, texts = connector.fields[name], []
        for text in islice(_texts(rule, item), None if rule.all else 1):
            size = _grown(size, [text], name)
            texts.append(text)
        result = transformed(texts, rule, row.fields, url)
        if rule.transforms:
            size = _grown(size, result.texts, name)
        row.problems += [(name, problem) for problem in result.problems]
        values: list[JSON] = []
        is_week = rule.kind == "hours" and result.texts
        for text in ["\n".join(result.texts)] if is_week else result.texts:
            expressions.seconds_left()
            try:
                values += converted(text, rule, base, name)
            except ValueError as cause:
                row.problems.append((name, f"{text[:60]!r} {cause}"))
        if values:
            row.fields[name] = values if rule.gives_list else values[0]
            row.matched |= bool(texts) and not result.defaulted
            if result.defaulted:
                row.defaulted.add(name)
    return row


def selected(written: str, item: Any) -> list[Any]:
    expressions.seconds_left()
    result = expressions.selector(written)(item)
    return result if isinstance(result, list) else [result]


def _grown(size: int, texts: list[str], name: str) -> int:
    if (size := size + sum(len(text) + 10 for text in texts)) > 3 * MOST_BYTES:
        raise LimitReached(f"{name} selects more than can be kept")
    return size


def _texts(rule: FieldRule, item: Any) -> Iterator[str]:
    """Yield the texts that the rule selects, leaving out blank ones."""
    for match in selected(rule.select, item) if rule.select else []:
        expressions.seconds_left()
        text = _text(match, rule)
        if rule.trim:
            text = text.strip() if rule.kind == "html" else " ".join(text.split())
        for part in expressions.matches_in(text, rule.regex, rule.all) if rule.regex else [text]:
            if part.strip():
                yield part.strip() if rule.trim else part


def _text(match: Any, rule: FieldRule) -> str:
    if isinstance(match, bool):
        return str(match).lower()
    if isinstance(match, float):
        return str(match).removesuffix(".0")
    if not etree.iselement(match):
        return str(match)
    if rule.kind == "html":
        return str(etree.tostring(match, method="html", encoding="unicode", with_tail=False))
    if rule.kind == "url" and (link := match.get("href") or match.get("src")):
        return str(link)
    text = _text_inside(match, rule)
    if rule.lines:
        # A line that already ends in the mark does not get a second one.
        lines = (line.strip().removesuffix(rule.lines.strip()) for line in text.split(_LINE_END))
        return rule.lines.join(filter(None, lines))
    if rule.kind in ("price", "number"):
        return without_tags(text, rule.decimal, is_price=rule.kind == "price")
    if rule.kind == "phone" and (links := _PHONE_LINKS(match)) and _lacks_number(text, rule):
        return "; ".join(map(_labelled_number, links[:100]))
    return text


def _lacks_number(text: str, rule: FieldRule) -> bool:
    """Return whether a link's address must stand in for its text, which may read "Call us"."""
    if rule.regex or rule.transforms:  # These may yet make a number of the text.
        return sum(map(str.isdigit, text)) < 7
    return not has_phone_number(text, rule.region)


def _labelled_number(link: Any) -> str:
    """Return a tel: link's address, after the word that may mark it as a fax number."""
    words = re.findall(r"[^\W\d]+", _LINK_LABEL(link)[-100:])[-3:]
    return " ".join([*words, link.get("href").removeprefix("tel:")])


def _text_inside(element: Any, rule: FieldRule) -> str:
    parts, pending = [element.text or ""], list(reversed(element))
    while pending:
        if isinstance(node := pending.pop(), str):
            parts.append(node)
            continue
        pending.append(node.tail or "")
        if not isinstance(node.tag, str) or node.tag in HIDDEN_TAGS:
            continue
        if rule.kind == "price" and node.tag in STRUCK:
            continue
        # Days, times and labels often lie in spans that only the style sheet sets apart.
        apart = rule.kind in ("hours", "phone") or (rule.trim and node.tag not in INLINE)
        gap = " " if apart else TAG if rule.kind in ("price", "number") else ""
        if rule.lines and node.tag not in INLINE:
            gap = " " if node.tag in ("td", "th") else _LINE_END
        if gap == TAG and node.tag == "sup" and (node.text or "").isdecimal():
            # Raised digits belong to the number before them, but never as its thousands.
            parts[-1] = parts[-1].rstrip() + "^" * (len(node.text) == 3)
        pending += (gap, *reversed(node), node.text or "", gap)
    return "".join(parts)


def converted(text: str, rule: FieldRule, base: str, name: str = "") -> list[JSON]:
    match rule.kind:
        case "number":
            return [number(text, rule.decimal)]
        case "date":
            return [iso_date(text, rule.format)]
        case "url":
            return [absolute_url(text, base)]
        case "price":
            return [price(text, rule.currency, rule.decimal)]
        case "hours":
            return [opening_hours(text)]
        case "phone":
            fax = "fax" in name.lower()
            return [*phone_numbers(text, rule.region, several=rule.gives_list, fax=fax)]
    return [text]
