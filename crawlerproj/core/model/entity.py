"""An entity: one thing that a page describes, such as a FAQ, a product or a store."""

import hashlib
import json
from dataclasses import dataclass
from typing import TypeAlias

JSON: TypeAlias = "str | int | float | bool | list[JSON] | dict[str, JSON] | None"

FAQ = "faq"
SCHEMA_ORG = "schema.org"


@dataclass(frozen=True, slots=True)
class Entity:
    """One item extracted from a page.

    `references` holds the ids of other entities, by the name of the relation. `source` is FAQ,
    SCHEMA_ORG or the label of a connector.
    """

    id: str
    type: str
    url: str
    fields: dict[str, JSON]
    references: dict[str, list[str]]
    source: str


def entity_id(entity_type: str, *key: str) -> str:
    """Return an id that depends only on the type and key, not on the page that has them."""
    return hashlib.blake2b(json.dumps([entity_type, *key]).encode(), digest_size=10).hexdigest()


# A site describes itself with these schema.org types, often on every page.
SITE_TYPES = ("WebSite", "Organization", "Corporation", "NewsMediaOrganization", "OnlineStore")
