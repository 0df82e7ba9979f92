"""Applies a field's transforms. A step that can grow a text checks the size before it builds it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from crawlerproj.core.model.connector import FieldRule
from crawlerproj.core.model.entity import JSON
from crawlerproj.core.model.transforms import PLACEHOLDER, Replace, Template, Transform
from crawlerproj.processing.connectors import expressions
from crawlerproj.processing.connectors.expressions import check_size
from crawlerproj.processing.connectors.values import as_text

GROUP = re.compile(r"\\([0-9])")
# Unlike str.title, this leaves the ends of "John's" and "1st" in lower case.
_WORD_START = re.compile(r"(?<![\w'\u2019])\w|(?<=\b[od]['\u2019])\w|(?<=(?<!\w)['\u2019])\w")


class Transformed(NamedTuple):
    texts: list[str]
    defaulted: bool  # True if a default stands in for what the selector should have given.
    problems: list[str]


def transformed(
    texts: list[str], rule: FieldRule, fields: Mapping[str, JSON], url: str
) -> Transformed:
    """Run the rule's steps on the selected texts. `fields` has the values for its templates."""
    defaulted, problems = False, list[str]()
    for step in rule.transforms:
        before = texts
        if step.do == "default":
            if not texts:
                texts, defaulted, problems = [step.value], bool(rule.select), []
        elif step.do == "join":
            check_size(sum(len(text) + len(step.with_) for text in texts))
            texts = _kept([step.with_.join(texts)], rule)
        elif step.do == "template":
            values = texts if rule.select else texts or [""]
            texts = _kept((_filled(step, value, fields, url) for value in values), rule)
        else:
            texts = _kept((part for text in texts for part in _applied(step, text)), rule)
        if before and not texts:
            if step.do == "extract":
                problems.append(f"{before[0][:60]!r} does not match the pattern {step.pattern}")
            elif step.do == "split" and step.take:
                problems.append(f"{before[0][:60]!r} has no part {step.take} between {step.on!r}")
    return Transformed(texts, defaulted, problems)


def _kept(texts: Iterable[str], rule: FieldRule) -> list[str]:
    kept, size = [], 0
    for text in texts:
        expressions.seconds_left()
        check_size(size := size + len(text) + 10)
        if text.strip():
            kept.append(text.strip() if rule.trim else text)
    return kept


def _applied(step: Transform, text: str) -> list[str]:
    if step.do == "trim":
        return [text.strip().strip(f"{step.characters or ''} \t\r\n\xa0")]
    if step.do == "replace":
        if step.regex:
            return [_joined(_replaced(step, text))]
        check_size(len(text) + text.count(step.find) * (len(step.with_) - len(step.find)))
        return [text.replace(step.find, step.with_)]
    if step.do == "extract":
        return expressions.matches_in(text, step.pattern, False)[-1:]
    if step.do == "split":
        check_size(10 * text.count(step.on))
        parts = text.split(step.on)
        if step.take is None:
            return parts
        return [parts[step.take - (step.take > 0)]] if abs(step.take) <= len(parts) else []
    if step.do == "map":
        return [step.values.get(text, text if step.otherwise is None else step.otherwise)]
    assert step.do == "case"
    if step.to == "title":
        return [_WORD_START.sub(lambda letter: letter[0].title(), text.lower())]
    return [text.upper() if step.to == "upper" else text.lower()]


def _replaced(step: Replace, text: str) -> Iterator[str]:
    pieces, end = GROUP.split(step.with_), 0
    for found in expressions.search(text, step.find):
        yield text[end : found.start()]
        for place, piece in enumerate(pieces):
            yield (found[int(piece)] or "") if place % 2 else piece
        end = found.end()
    yield text[end:]


def _filled(step: Template, value: str, fields: Mapping[str, JSON], url: str) -> str:
    """Return the template's text, or nothing if all the values that it uses are missing."""
    known = {name: as_text(fields.get(name, "")) for name in set(step.names)}
    known |= {"value": value, "url": url}
    used = [known[name] for name in step.names if name != "url"]
    if used and not any(used):
        return ""
    check_size(sum(len(known[name]) for name in step.names))
    return PLACEHOLDER.sub(lambda found: known[found[1]] if found[1] else found[0][0], step.text)


def _joined(pieces: Iterable[str]) -> str:
    kept, size = [], 0
    for piece in filter(None, pieces):
        check_size(size := size + len(piece) + 4)
        kept.append(piece)
    return "".join(kept)
