"""Turns pages into entities: FAQs, schema.org items, and what custom connectors select."""

from crawlerproj.processing.connectors.checking import check_connector
from crawlerproj.processing.connectors.entity_views import as_json_ld, searchable
from crawlerproj.processing.connectors.finding import applies, entities_of

__all__ = ["applies", "as_json_ld", "check_connector", "entities_of", "searchable"]
