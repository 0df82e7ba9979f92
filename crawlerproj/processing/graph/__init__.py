"""The link graph of stored pages. Most of it loads numpy and scipy, so import it lazily."""
