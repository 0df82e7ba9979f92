"""The search index: a copy of the pages and of their vectors that catches up with their logs."""

from pathlib import Path

from crawlerproj.stores.search.index_contract import IndexedEntity, IndexedPage, SearchIndex

__all__ = ["IndexedEntity", "IndexedPage", "SearchIndex", "open_index"]


def open_index(search_url: str | None, folder: Path) -> SearchIndex:
    """Return the configured search index, without touching the disk or the network."""
    if search_url:
        from crawlerproj.stores.search.server_index import ServerIndex

        return ServerIndex(search_url, folder)
    from crawlerproj.stores.search.embedded_index import EmbeddedIndex

    return EmbeddedIndex(folder)
