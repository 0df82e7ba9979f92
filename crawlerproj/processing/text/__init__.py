"""Turns a stored page into its main text or into Markdown."""
