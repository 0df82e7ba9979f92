"""One process's side of the frontier: its leases, its buffer of tasks and its unflushed results.

Everything here runs on the event loop. Redis is spoken to in batches, and MongoDB and the content
store from threads.
"""
