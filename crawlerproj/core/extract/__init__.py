"""Extracts links, text and metadata from the bytes of a response, without any I/O."""
