"""Extracts text from XML as a stream, so that no tree is held in memory."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Literal
from xml.parsers import expat

from crawlerproj.processing.documents.child_protocol import Reason
from crawlerproj.processing.documents.parsers.draft import Draft, StopParsing

# An event holds its kind, then the tag's local name or the text, then the attributes.
Event = tuple[Literal["start", "end", "text"], str, Mapping[str, str]]

_PIECE_BYTES = 1 << 17
_MAX_ENTITY_CHARACTERS = 200


@dataclass(frozen=True)
class Dialect:
    text_in: frozenset[str]
    skipped: frozenset[str]
    separators: Mapping[str, str]  # This text is added at each named element's start and end.


def events_of(stream: IO[bytes], draft: Draft) -> Iterator[Event]:
    events: list[Event] = []
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.specified_attributes = True
    parser.StartElementHandler = lambda tag, attrs: events.append(("start", _local(tag), attrs))
    parser.EndElementHandler = lambda tag: events.append(("end", _local(tag), {}))
    parser.CharacterDataHandler = lambda text: events.append(("text", text, {}))
    entities: list[str] = []
    parser.EntityDeclHandler = lambda _name, _kind, value, *_: entities.append(_flat(value or ""))
    while True:
        piece = stream.read(_PIECE_BYTES)
        try:
            parser.Parse(piece, not piece)
        except expat.ExpatError:
            yield from events
            raise
        if entities and sum(len(event[1]) for event in events) > 4 * _PIECE_BYTES:
            raise _entity_bomb()
        yield from events
        if not piece:
            return
        events.clear()
        draft.check_time()


def add_text(events: Iterable[Event], dialect: Dialect, draft: Draft) -> None:
    in_text = in_skipped = 0
    for kind, value, _ in events:
        if kind == "text":
            if in_text and not in_skipped:
                draft.add(value.replace("\n", " "))
            continue
        step = 1 if kind == "start" else -1
        if value in dialect.skipped:
            in_skipped += step
        if value in dialect.text_in:
            in_text += step
        if value in dialect.separators and not in_skipped:
            draft.add(dialect.separators[value])
    draft.add("\n")


def elements(events: Iterable[Event], name: str) -> Iterator[Mapping[str, str]]:
    """Yield the attributes of each element with this name."""
    return (attrs for kind, value, attrs in events if kind == "start" and value == name)


def add_properties(events: Iterable[Event], facts: Mapping[str, str], draft: Draft) -> None:
    """Record the text of each element in `facts`, under the name that `facts` maps it to."""
    text = ""
    for kind, value, _ in events:
        if kind == "text":
            text += value
            continue
        if kind == "end" and (name := facts.get(value)):
            (draft.date if name in ("created", "modified") else draft.describe)(name, text)
        text = ""


def _local(tag: str) -> str:
    return tag.rpartition(":")[2]


def _flat(entity: str) -> str:
    # Drawing programs name their namespaces with short, flat entities; those are harmless.
    if "&" in entity or "<" in entity or len(entity) > _MAX_ENTITY_CHARACTERS:
        raise _entity_bomb()
    return entity


def _entity_bomb() -> StopParsing:
    return StopParsing(Reason.TOO_LARGE, "The XML defines entities that expand too far.")
