"""Everything that holds state: Redis, MongoDB, the content store and the search index."""
