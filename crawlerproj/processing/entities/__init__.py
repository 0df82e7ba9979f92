"""Keeps a crawler's entities in step with its pages, guards them, and reports their changes."""
