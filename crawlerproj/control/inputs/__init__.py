"""Reads the files that operators hand in: TOML files and lists of URLs."""
