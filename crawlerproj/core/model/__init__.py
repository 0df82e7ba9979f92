"""This package holds the typed records. Nothing in it does I/O."""
