"""Reports a full disk as an outage, which puts it into the log, the progress line and `status`."""

from asyncio import to_thread

from crawlerproj.stores.periodic_jobs import JobContext


class DiskWatch:
    role = None
    every_s = 3.0

    async def step(self, context: JobContext) -> bool:
        if full := await to_thread(next, context.backends.full_disks(), None):
            raise full
        return False
