"""Finds the blocks that a page shares with much of its site, which are the site's template."""

Template = frozenset[int]  # Holds the key of each block that repeats.
NO_TEMPLATE: Template = frozenset()
