"""Converts an entity to the forms that the search index and JSON-LD exports need."""

from collections.abc import Iterator

from crawlerproj.core.model.entity import FAQ, JSON, SCHEMA_ORG, Entity
from crawlerproj.processing.connectors.vocabulary import INVERSES, URN

_TITLES = ("name", "headline", "title", "question")
_SITE_WIDE_FIELDS = ("publisher", "isPartOf")  # These are the same on every page.
_NOT_WORDS = ("http://", "https://", "data:", "urn:")


def searchable(entity: Entity) -> tuple[str, str]:
    """Return the title and the text under which the entity is indexed."""
    if entity.source == FAQ and _has_an_answer(entity):  # A connector may be named "faq" too.
        return str(entity.fields["question"]), str(entity.fields["answer"])
    titles = (word for name in _TITLES for word in _words(entity.fields.get(name)))
    left_out = _SITE_WIDE_FIELDS if entity.source == SCHEMA_ORG and entity.type != "Book" else ()
    words = dict.fromkeys(_words({n: v for n, v in entity.fields.items() if n not in left_out}))
    title = next(titles, None)
    if title is None:
        title = entity.type if entity.source == SCHEMA_ORG else next(iter(words), entity.type)[:200]
    return title, "\n".join(word for word in words if word != title)


def _has_an_answer(entity: Entity) -> bool:
    return {"question", "answer"} <= entity.fields.keys()


def _words(value: JSON) -> Iterator[str]:
    if isinstance(value, dict):
        value = [each for name, each in value.items() if not name.startswith("@")]
    if isinstance(value, list):
        for each in value:
            yield from _words(each)
    elif (
        value not in (None, "")
        and not isinstance(value, bool)
        and not str(value).startswith(_NOT_WORDS)
    ):
        yield str(value)


def as_json_ld(entity: Entity) -> dict[str, JSON]:
    """Return the entity as one node of a schema.org @graph."""
    node: dict[str, JSON] = {"@id": URN + entity.id, "@type": entity.type}
    if entity.type == FAQ and _has_an_answer(entity):
        answer: JSON = {"@type": "Answer", "text": entity.fields["answer"]}
        question = entity.fields["question"]
        return node | {
            "@type": "Question",
            "name": question,
            "acceptedAnswer": answer,
            "url": entity.url,
        }
    node |= entity.fields
    reverse: dict[str, JSON] = {}
    for relation, ids in entity.references.items():
        links: list[JSON] = [{"@id": URN + each} for each in ids]
        written = entity.fields.get(relation)
        if entity.source == SCHEMA_ORG and isinstance(written, dict | list):
            node[relation] = _linked(written, {URN + each for each in ids})
        elif written is None and relation.endswith("Of") and relation not in INVERSES:
            reverse[relation.removesuffix("Of")] = links  # schema.org has no authorOf.
        else:
            node[relation] = links if len(links) > 1 or isinstance(written, list) else links[0]
    return node | ({"@reverse": reverse} if reverse else {})


def _linked(value: JSON, urns: set[str]) -> JSON:
    """Return the value with each embedded entity replaced by a reference to its id."""
    if isinstance(value, list):
        return [_linked(each, urns) for each in value]
    if not isinstance(value, dict):
        return value
    if value.get("@id") in urns:
        return {"@id": value["@id"]}
    return {name: _linked(each, urns) for name, each in value.items()}
