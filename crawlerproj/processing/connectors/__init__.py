"""Turns pages into entities: FAQs, schema.org items, and what custom connectors select."""

from crawlerproj.processing.connectors.connector_validation import check_connector
from crawlerproj.processing.connectors.entity_extraction import entities_of
from crawlerproj.processing.connectors.entity_views import as_json_ld, searchable

__all__ = ["as_json_ld", "check_connector", "entities_of", "searchable"]
