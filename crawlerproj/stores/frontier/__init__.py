"""The working copy in Redis: queued tasks, site leases and live workers."""
