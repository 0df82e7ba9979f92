"""Decisions as pure functions: time and randomness arrive as arguments."""
