"""Writes text as CommonMark, so that nothing in it is read as markup."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from crawlerproj.core.extract.invisible_characters import without_invisibles
from crawlerproj.core.extract.visible_text import STRUCK_MARK
from crawlerproj.processing.text.storable import MOST_CHARACTERS, without_controls

_SPECIAL = re.compile(r"[\\`*\[\]<>|~]|&(?!\s)|(?<![^\W_])_|_(?![^\W_])")
_STARTS_A_BLOCK = re.compile(r"^(?:\d+(?=[.)](?: |$))|(?=[#+=-]|:-))")
_SPACES = re.compile(r"\s+")
_BACKTICKS = re.compile(r"`+")


@dataclass(frozen=True, slots=True)
class Span:
    """Holds Markdown to put between emphasis marks, or raw text if the mark is a backtick."""

    mark: str
    text: str


Inline = str | Span  # A string is Markdown already, with \n for a line break.


def collapsed(text: str) -> str:
    return _SPACES.sub(" ", without_invisibles(without_controls(text)))


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", collapsed(text))


def joined(inlines: list[Inline]) -> str:
    """Join the pieces. Emphasis is dropped where a parser would read its marks as asterisks."""
    runs = [
        (mark, _concatenated(map(_text, run)))
        for mark, run in groupby(filter(_text, inlines), _mark)
    ]
    pieces: list[str] = []
    for index, (mark, text) in enumerate(runs):
        before, core, after = trimmed(text)
        if mark == "`" and core:
            fence, pad = _fence(core, 1), " " * ("`" in core)
            text = f"{before}{fence}{pad}{core}{pad}{fence}{after}"
        elif mark and core:
            left = before or (pieces[-1][-1] if pieces else " ")
            next_mark, next_text = runs[index + 1] if index + 1 < len(runs) else ("", " ")
            right = after or ("`" if next_mark == "`" else next_text[0])
            opens, closes = _can_flank(left[-1], core[0]), _can_flank(right[0], core[-1])
            if mark == STRUCK_MARK:
                # This mark changes the meaning, so a space makes room for it.
                before += "" if opens and left[-1] != "~" else " "
                after = ("" if closes and (after or not next_mark) else " ") + after
            if (opens and closes) or mark == STRUCK_MARK:
                text = before + mark + core + mark + after
        pieces.append(text)
    return _concatenated(pieces)


def trimmed(text: str) -> tuple[str, str, str]:
    """Split the text into its leading space, its content and its trailing space."""
    core = text.strip()
    start = len(text) - len(text.lstrip())
    return text[:start], core, text[start + len(core) :]


def paragraph(markdown: str) -> str:
    lines = filter(None, map(one_line, markdown.split("\n")))
    return "\\\n".join(_STARTS_A_BLOCK.sub(r"\g<0>\\", line, count=1) for line in lines)


def one_line(markdown: str) -> str:
    return " ".join(markdown.split())


def code_block(code: str, language: str) -> str:
    code = without_controls(code)
    fence = _fence(code, 3)
    return f"{fence}{language}\n{code}\n{fence}"


def indented(markdown: str, first: str, rest: str) -> str:
    head, *tail = markdown.split("\n")
    return "\n".join([first + head, *(rest + line if line else rest.rstrip() for line in tail)])


def table(rows: list[list[str]]) -> str:
    width = max(map(len, rows))
    head = rows[0] + [""] * (width - len(rows[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * width, *rows[1:]])


def capped(markdown: str) -> str:
    """Cut overlong Markdown outside any code span, since the text of a span is not escaped."""
    if len(markdown) <= MOST_CHARACTERS:
        return markdown
    lines, mark, last = markdown[:MOST_CHARACTERS].rpartition("\n")
    return lines + mark + last.partition("`")[0]


def _mark(inline: Inline) -> str:
    return inline.mark if isinstance(inline, Span) else ""


def _text(inline: Inline) -> str:
    return inline.text if isinstance(inline, Span) else inline


def _concatenated(pieces: Iterable[str]) -> str:
    """Join the pieces so that two code spans do not merge and a link does not become an image."""
    done = [""]
    for piece in pieces:
        seam = done[-1][-1:] + piece[:1]
        if seam == "![":
            done[-1] = done[-1][:-1] + "\\!"
        done.append(" " + piece if seam == "``" else piece)
    return "".join(done)


def _can_flank(outside: str, inside: str) -> bool:
    if outside == "*":
        return False
    return inside.isalnum() or outside.isspace() or (outside.isascii() and not outside.isalnum())


def _fence(code: str, shortest: int) -> str:
    longest = max(map(len, _BACKTICKS.findall(code)), default=0)
    return "`" * max(shortest, longest + 1)
