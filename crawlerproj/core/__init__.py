"""Records, decisions and parsing. Nothing here does I/O."""
