"""Typed records. Nothing here does I/O."""
