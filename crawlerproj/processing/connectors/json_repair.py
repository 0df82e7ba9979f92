"""Reads the malformed JSON that page templates produce.

It is hand-written so that each token counts against the page's work limit, and nesting is capped.
"""

import html
import json
import re
from collections.abc import Iterator

from crawlerproj.core.model.entity import JSON
from crawlerproj.processing.connectors.collector import EntityCollector

DEEPEST = 40
_SKIPPED = r"[\s\ufeff;]++|//[^\r\n]*+|/\*.*?(?:\*/|\Z)|<!--|-->|<!\[CDATA\[|\]\]>"
# A quote that no punctuation follows is part of the text, as in "a 27" screen".
_CLOSES = r"""(?:\s*+(?:[:}\]]|/[/*]|\Z|,\s*+(?:["'{}\[\],/\d-]|[@\w]++\s*+[:,\]]))|\s++["'])"""
_TOKEN = re.compile(
    rf"""{_SKIPPED}|(?P<sign>[{{}}\[\]:,])"""
    rf"""|(?P<string>"(?>[^"\\]++|\\.|"(?!{_CLOSES}))*+"|'(?>[^'\\]++|\\.|'(?!{_CLOSES}))*+')"""
    r"""|(?P<word>[\w@$.+-]++)|(?P<stray>.)""",
    re.DOTALL,
)
_ESCAPE = re.compile(r'(\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4}))|\\\'|\\|"')
_REPAIRS = {"\\'": "'", "\\": "\\\\", '"': '\\"'}
_WORDS: dict[str, JSON] = {"true": True, "false": False} | dict.fromkeys(
    ["null", "none", "undefined", "nan", "infinity", "-infinity"]
)
_DECODER = json.JSONDecoder(
    strict=False, parse_int=lambda digits: int(digits) if len(digits) < 20 else digits
)

_Token = tuple[str, str]


def values_in(text: str, collector: EntityCollector) -> Iterator[JSON]:
    """Yield each top-level object or list. Raise ValueError where the rest cannot be read."""
    try:
        whole = _DECODER.decode(text)
    except (ValueError, RecursionError):
        tokens = _tokens(text if '"' in text else html.unescape(text), collector)
        for token in tokens:
            if token[1] in ("{", "["):
                yield _value(token, tokens, 0)
            elif token[1] not in (",", "}", "]"):
                raise _unexpected(token) from None
    else:
        yield whole


def _tokens(text: str, collector: EntityCollector) -> Iterator[_Token]:
    for found in _TOKEN.finditer(text):
        collector.spend()
        if found.lastgroup:
            yield found.lastgroup, found[0]


def _next(tokens: Iterator[_Token]) -> _Token:
    if (token := next(tokens, None)) is None:
        raise ValueError("it ends too early")
    return token


def _value(token: _Token, tokens: Iterator[_Token], depth: int) -> JSON:
    kind, text = token
    if depth > DEEPEST:
        raise ValueError("it is nested too deeply")
    if text == "{":
        return _object(tokens, depth)
    if text == "[":
        values = []
        while (token := _next(tokens))[1] != "]":
            if token[1] != ",":
                values.append(_value(token, tokens, depth + 1))
        return values
    if kind == "string":
        repaired = _ESCAPE.sub(lambda found: found[1] or _REPAIRS[found[0]], text[1:-1])
        return str(_DECODER.decode(f'"{repaired}"'))
    if kind != "word":
        raise _unexpected(token)
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        number: JSON = _DECODER.decode(text)
    except ValueError:
        return text
    return number


def _object(tokens: Iterator[_Token], depth: int) -> JSON:
    members: dict[str, JSON] = {}
    while (token := _next(tokens))[1] != "}":
        if token[1] == ",":
            continue
        if token[0] not in ("string", "word") or _next(tokens)[1] != ":":
            raise _unexpected(token)
        name = str(_value(token, tokens, depth))
        if (token := _next(tokens))[1] == "}":
            break
        if token[1] != ",":  # A template had no value to put here.
            members[name] = _value(token, tokens, depth + 1)
    return members


def _unexpected(token: _Token) -> ValueError:
    return ValueError(f"{token[1][:40]!r} is out of place")
