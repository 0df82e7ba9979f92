"""Notices what goes wrong with a crawler, and tells its owner once for each incident."""
