"""Turns changed pages into text, entities, a search index, a change feed and webhook calls."""
