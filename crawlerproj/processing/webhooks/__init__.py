"""Sends messages to a crawler's webhook."""

from crawlerproj.processing.webhooks.feed_sender import deliver

__all__ = ["deliver"]
