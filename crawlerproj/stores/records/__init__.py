"""The record: MongoDB and the content store."""
