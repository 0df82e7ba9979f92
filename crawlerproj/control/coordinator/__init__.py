"""Periodic jobs on whole executions. Any worker may run them, and each is safe to repeat."""
