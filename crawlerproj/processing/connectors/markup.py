"""Removes the tags and entities that sites leave in the text values of schema.org items."""

import html
import re

from crawlerproj.core.extract.html_tree import parse
from crawlerproj.core.extract.visible_text import BLOCKS, HIDDEN_TAGS, INLINE, text_from
from crawlerproj.processing.connectors.collector import EntityCollector

# The semicolon is required, because ?a=1&copy=2 holds no entity.
_ENTITY = re.compile(r"&#?\w{1,32};")
_OTHER_TAGS = "big body br button col colgroup head html img link meta picture pre source strike"
_TAGS = "|".join(sorted({*BLOCKS, *INLINE, *HIDDEN_TAGS, *_OTHER_TAGS.split(), "tbody", "thead"}))
# "Size <XL>" and "The <div> element" hold no markup, but a description may be cut within a tag.
_MARKUP = re.compile(
    r"</[a-z][\w:-]*+>|<(?:br|hr|p|li)\s*+/?>|<(?:b|i|em|strong)>\w|<!--"
    rf"|<(?:{_TAGS})\s++[\w-]++=",
    re.IGNORECASE,
)
_CLOSED_TAG = re.compile(r"</([a-z][\w:-]*+)>", re.IGNORECASE)
_OPENING = re.compile(r"<([a-z][\w:-]*+)", re.IGNORECASE)
_KNOWN_TAGS = frozenset(_TAGS.split("|"))
_MOST_ESCAPINGS = 3


def plain(text: str, collector: EntityCollector) -> str:
    """Return the text as a reader is meant to see it, even if it was escaped several times."""
    for _ in range(_MOST_ESCAPINGS):
        if "<" in text and _MARKUP.search(text):
            return _without_tags(text, collector)
        if "&" not in text:
            break
        text = _ENTITY.sub(_character, text)
    return text.strip()


def _without_tags(text: str, collector: EntityCollector) -> str:
    collector.spend(100)
    tags = _KNOWN_TAGS | {name.lower() for name in _CLOSED_TAG.findall(text)}
    text = _OPENING.sub(lambda tag: tag[0] if tag[1].lower() in tags else f"&lt;{tag[1]}", text)
    body = parse(text.encode(errors="ignore")).body
    text, _ = text_from(body.first_child if body else None, collector.spend)
    return _ENTITY.sub(_character, text)


def _character(entity: re.Match[str]) -> str:
    character = html.unescape(entity[0])
    return character if len(character) <= 2 else entity[0]
