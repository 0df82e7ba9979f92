"""Makes entities of a page's schema.org items, except those that only describe another item."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator

from crawlerproj.core.model.entity import JSON, SCHEMA_ORG, Entity
from crawlerproj.processing.connectors.collector import EntityCollector
from crawlerproj.processing.connectors.identities import Identities
from crawlerproj.processing.connectors.item_graph import Graph, Item, Value, listed
from crawlerproj.processing.connectors.vocabulary import FAQ_TYPES, URN, inverse_of, is_value_type

_ENTITIES_INLINE = 2
_DEEPEST_INLINE = 8


def add_entities(graph: Graph, collector: EntityCollector) -> None:
    identities = Identities(collector.url)
    ids = identities.ids
    links: list[tuple[Item, str, Item]] = []
    described = {v for item in graph.items for v in _items_in(item.properties.values())}
    # A value object that describes nothing else would be lost unless it became an entity.
    tops = [r for r in graph.roots if _is_entity(r) or (_has_content(r) and r not in described)]
    pending = deque(identities.add(tops))
    while pending:
        parent = pending.popleft()
        if parent.type == "BreadcrumbList":
            continue  # Its items are other pages.
        for relation, value in parent.properties.items():
            children = list(_entities_in(value, collector))
            pending += identities.add(children, parent, relation)
            links += [(parent, relation, child) for child in children if child is not parent]
    references: defaultdict[str, dict[str, dict[str, None]]] = defaultdict(dict)
    for parent, relation, child in links:
        references[ids[parent]].setdefault(relation, {})[ids[child]] = None
        references[ids[child]].setdefault(inverse_of(relation), {})[ids[parent]] = None
    for item, item_id in ids.items():
        fields = _fields(item, (item,), ids, collector)
        if len(item.types) > 1:
            fields["@type"] = list(item.types)
        related = {name: list(others) for name, others in references[item_id].items()}
        collector.spend(sum(map(len, related.values())))
        collector.add(Entity(item_id, item.type, collector.url, fields, related, SCHEMA_ORG))


def _has_content(item: Item) -> bool:
    is_faq = item.is_question or not FAQ_TYPES.isdisjoint(item.types)
    return bool(item.types and item.properties) and not is_faq


def _is_entity(item: Item) -> bool:
    return _has_content(item) and not is_value_type(item.type)


def _items_in(values: Iterable[Value]) -> Iterator[Item]:
    return (each for value in values for each in listed(value) if isinstance(each, Item))


def _entities_in(value: Value, collector: EntityCollector) -> Iterator[Item]:
    """Yield the entities in a value, even inside value objects such as a product's ListItem."""
    pending = list(_items_in([value]))[::-1]
    seen: set[Item] = set()
    while pending:
        collector.spend(3)
        if (item := pending.pop()) in seen or item.is_question:
            continue
        seen.add(item)
        if _is_entity(item):
            yield item
        else:
            collector.spend(sum(len(listed(each)) for each in item.properties.values()))
            pending += list(_items_in(item.properties.values()))[::-1]


def _fields(
    item: Item, path: tuple[Item, ...], ids: dict[Item, str], collector: EntityCollector
) -> dict[str, JSON]:
    return {name: _inline(value, path, ids, collector) for name, value in item.properties.items()}


def _inline(
    value: Value, path: tuple[Item, ...], ids: dict[Item, str], collector: EntityCollector
) -> JSON:
    collector.spend(2 + (len(value) // 50 if isinstance(value, str) else 0))
    if isinstance(value, list):
        return [_inline(each, path, ids, collector) for each in value]
    if not isinstance(value, Item):
        return value
    node: dict[str, JSON] = {"@type": value.type} if value.types else {}
    if value in ids:
        node["@id"] = URN + ids[value]
    elif value.address and not value.address.startswith("_:"):
        node["@id"] = value.address
    too_far = value in ids and sum(each in ids for each in path) > _ENTITIES_INLINE
    if too_far or value in path or len(path) > _DEEPEST_INLINE:
        return node | ({"name": name} if (name := value.text("name")) else {})
    return node | _fields(value, (*path, value), ids, collector)
