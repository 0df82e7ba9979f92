"""Finds a connector's selectors from the values that someone clicked on stored pages."""
