"""Finds the JSON-LD that Next.js sends inside scripts, and adds to the page in the browser."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborHTMLParser

_PUSH = re.compile(r"\s*+\(?self\.__next_([sf])[^\n]{0,40}?\.push\(")
_TYPE = re.compile(r'"type":"application/ld\+json"')
_REFERENCE = re.compile(r"\$([0-9a-f]{1,8})")
_MOST_SCRIPTS = 50
_DECODER = json.JSONDecoder(strict=False)


def queued_json_ld(tree: LexborHTMLParser) -> Iterator[str]:
    """Yield the source of each JSON-LD script in the `__next_s` queue and the `__next_f` stream."""
    chunks = []
    for script in tree.css("script:not([src])"):
        if push := _PUSH.match(code := script.text()):
            match push[1], _json_at(code, push.end()):
                case "s", [_, {"type": "application/ld+json", "children": str(source)}]:
                    yield source
                case "f", [1, str(chunk)]:
                    chunks.append(chunk)
    yield from filter(None, _in_stream("".join(chunks)))


def _in_stream(stream: str) -> Iterator[str]:
    """Yield the scripts among React's elements, each of which is ["$", tag, key, properties]."""
    for found in islice(_TYPE.finditer(stream), _MOST_SCRIPTS):
        match _json_at(stream, stream.rfind(',{"', 0, found.end()) + 1):
            case {"type": "application/ld+json", **properties}:
                match properties.get("dangerouslySetInnerHTML") or properties.get("children"):
                    case {"__html": str(source)} | str(source):
                        yield _resolved(source, stream)


def _resolved(source: str, stream: str) -> str:
    """Follow a reference such as "$3d" to its row, which is "3d:T", a length in bytes and text."""
    if not (reference := _REFERENCE.fullmatch(source)):
        return "" if source.startswith("$") else source
    row = re.search(rf"(?<![0-9a-f]){reference[1]}:T([0-9a-f]{{1,7}}),", stream)
    if not row:
        return ""
    size = int(row[1], 16)
    text = stream[row.end() : row.end() + size]
    return text.encode(errors="replace")[:size].decode(errors="ignore")


def _json_at(text: str, start: int) -> object:
    try:
        return _DECODER.raw_decode(text, start)[0]
    except (ValueError, RecursionError):
        return None
