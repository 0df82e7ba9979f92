"""One process's side of the frontier: its leases, task buffers, slots and unflushed results.

Everything here runs on the event loop. Redis is called in batches, and MongoDB and the content
store are called from threads. Scrapy's components see a task only through its `TaskFetch`.
"""
