"""Builds, analyses and exports the link graph. It loads numpy and scipy, so import it lazily."""
