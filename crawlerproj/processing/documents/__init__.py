"""Reads PDF, office files and images in a child process, under time and memory limits."""

from crawlerproj.processing.documents.child_protocol import can_read
from crawlerproj.processing.documents.document_reader import DocumentReader

__all__ = ["DocumentReader", "can_read"]
