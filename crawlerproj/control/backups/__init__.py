"""Backs up the records and the packs into one file, and restores them."""
