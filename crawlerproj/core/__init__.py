"""Records, decisions and parsing. Nothing here does I/O."""

__version__ = "0.1.0"
