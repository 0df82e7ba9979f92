"""The routes under /v1. Each is a thin call of an operation."""
