"""Reads TOML and explains common mistakes. Messages quote no values, since they may be secret."""

import re
import tomllib
from typing import Any

from crawlerproj.control.inputs.saved_text import decode_saved
from crawlerproj.core.model.errors import BadInput

_PLACE = re.compile(r"(.*) \(at (?:line (\d+), column (\d+)|end of document)\)", re.DOTALL)
_KEY = re.compile(r"\s*([a-z_.-]{1,40})\s*=\s*[^=\s]")
_BACKSLASHES = r"put text with backslashes in single quotes, as in 'C:\lists\urls.csv'"
# "C:\new.csv" is valid TOML, but its \n is read as a line break.
_MISREAD_PATH = re.compile(
    r"""[ \t]*(?:[\w.-]*(?:file|path)\s*=\s*"|[\w.-]+\s*=\s*"[A-Za-z]:(?=\\))"""
    r"""(?>[^"\\]|\\\\)*+\\[btnfr]"""
)


def read_toml(data: bytes) -> dict[str, Any]:
    """Return the file's tables, or raise BadInput with the line and, if it is known, the fix."""
    text = decode_saved(data)
    lines = text.split("\n")
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BadInput(_explain(str(error), lines)) from None
    except (RecursionError, ValueError):
        raise BadInput("a value is nested too deeply, or a number is too long") from None
    for number, line in enumerate(lines, 1):
        if _MISREAD_PATH.match(line):
            raise BadInput(f"{_place(number, line)}: {_BACKSLASHES}")
    return tables


def _explain(error: str, lines: list[str]) -> str:
    found = _PLACE.fullmatch(error)
    reason = found[1] if found else error
    if found and found[2]:
        number, column = int(found[2]), int(found[3]) - 1
    else:
        number = max((n for n, line in enumerate(lines, 1) if line.strip()), default=1)
        column = len(lines[number - 1])
    line = lines[number - 1]
    fix = _fix(reason, before=line[:column], rest=line[column:])
    return f"{_place(number, line)}: {fix or reason[:1].lower() + reason[1:]}"


def _place(number: int, line: str) -> str:
    key = _KEY.match(line)
    return f"line {number} ({key[1]})" if key else f"line {number}"


def _fix(reason: str, *, before: str, rest: str) -> str | None:
    """Return advice for the mistake that stopped the parser between `before` and `rest`."""
    unclosed = reason.startswith(("Illegal character '\\n'", "Unterminated", 'Expected "\'"'))
    unclosed = unclosed or reason == "Found invalid character '\\n'"
    if re.search("[\u2018-\u201f«»]", before if unclosed else rest[:1]):
        return 'replace the typographic quotes with straight ones (")'
    if re.match(r"[^\S \t]|\u200b", rest):
        return "replace the non-breaking or invisible space with a plain one"
    if "\\" in before and (unclosed or re.search("Unescaped|hex value|Escaped", reason)):
        return _BACKSLASHES
    if unclosed:
        return "a closing quote is missing"
    if reason.startswith("Unclosed array"):
        return "a comma or the closing ] of a list is missing, here or just above"
    if reason.startswith(("Expected '='", "Invalid statement")):
        return "write a setting as key = value, and start a comment with #"
    if reason.startswith("Cannot overwrite"):
        return "this key is set twice"
    if reason.startswith("Invalid value"):
        if re.match(r"(true|false|yes|no|on|off)\s*([,\]}#]|$)", rest, re.IGNORECASE):
            return "write true or false, in lower case"
        if not rest.strip() or rest.startswith("#"):
            return "a value or a closing ] is missing"
    elif not (reason.startswith("Expected newline") and re.search(r"=\s*[\w.+-]+\s*$", before)):
        return None
    return 'put text in quotes, as in key = "text", and write numbers plainly, as in 1000 or 0.5'
