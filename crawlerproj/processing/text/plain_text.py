"""Extracts the text of a stored page that is not HTML."""

import html
import json
import re
from itertools import islice

from crawlerproj.core.extract.charsets import as_utf8
from crawlerproj.core.extract.html_tree import parse
from crawlerproj.processing.text.main_text import main_text
from crawlerproj.processing.text.storable import MOST_CHARACTERS, storable

_MOST_BYTES = 8 * MOST_CHARACTERS
_MOST_TOKENS = 400_000
_MOST_PARSES = 5000
# An unclosed construct runs to the end, so that no match fails after a long search.
_XML_TOKEN = re.compile(
    r"<!\[CDATA\[(?P<literal>.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)"
    r"""|<(?P<tag>[/?!]?[^\W\d])(?>[^<>"']++|"[^"<]*+"?|'[^'<]*+'?)*+>?|(?P<text>[^<]++|<)""",
    re.DOTALL,
)
_HTML_INSIDE = re.compile(r"</[a-zA-Z]\w*+>|<(?:br|p|img)[\s/>]|&#?\w++;")
_SIMPLE_TAG = re.compile(r"<[^<>]*+>")
_LONG_NUMBER = re.compile(r"&#\d{9,}")
_JSON_ESCAPE = re.compile(r'(?:\\u[0-9a-fA-F]{4}){1,1000}|\\["\\/nrt]')


def plain_text(body: bytes, media_type: str, charset: str | None) -> str:
    utf8, _ = as_utf8(body, charset and f"charset={charset}")
    text = utf8[:_MOST_BYTES].decode(errors="ignore")
    if media_type.endswith(("/xml", "+xml")):
        text = _without_tags(text)
    elif media_type.endswith(("/json", "+json", "ndjson")):
        # A search for "café" has to find "caf\u00e9".
        text = _JSON_ESCAPE.sub(lambda found: json.loads(f'"{found[0]}"'), text)
    text = storable(text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\n").rstrip())
    return text if len(text) == MOST_CHARACTERS else text.rstrip()  # Full length marks a cut.


def _without_tags(xml: str) -> str:
    """Return one line for each run of text. A regex, unlike a parser, copes with broken XML."""
    runs: list[list[str]] = [[]]
    for token in islice(_XML_TOKEN.finditer(xml), _MOST_TOKENS):
        if token["tag"] and runs[-1]:
            runs.append([])
        elif token["text"]:
            runs[-1].append(html.unescape(_LONG_NUMBER.sub("", token["text"])))
        elif token["literal"]:
            runs[-1].append(token["literal"])
    lines, parses = [], 0
    for text in map("".join, runs):
        if not _HTML_INSIDE.search(text):  # Feeds carry HTML as text.
            lines.append(" ".join(text.split()))
        elif (parses := parses + 1) <= _MOST_PARSES:
            lines.append(main_text(parse(text.encode(errors="replace"))))
        else:
            lines.append(" ".join(_SIMPLE_TAG.sub(" ", text).split()))
    return "\n".join(filter(None, lines))
