"""Duties toward whole executions. Any worker may do them, and each is safe to repeat."""
