"""Builds, analyses and exports the link graph. It loads numpy, so import it lazily."""
