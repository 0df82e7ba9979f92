"""Executions are built and closed in turns by brand."""

import asyncio
from types import SimpleNamespace

from crawlerproj.worker.reconciler import Reconciler


def test_a_brands_execution_waits_for_none_of_anothers_hundred():
    async def scenario():
        begun, giants_may_end = asyncio.Queue(), asyncio.Event()

        async def reconcile(execution):
            begun.put_nowait(execution)
            if execution != "small":
                await giants_may_end.wait()

        async def next_ones(count):
            return [await begun.get() for _ in range(count)]

        reconciler = Reconciler(reconcile, SimpleNamespace(clear=lambda _: None))
        running = asyncio.create_task(reconciler.run())
        for n in [*range(100), 7]:
            reconciler.soon(n, "giant")
        assert await next_ones(4) == [0, 1, 2, 3]
        reconciler.soon("small", "shop")
        assert await next_ones(1) == ["small"]
        giants_may_end.set()
        assert await next_ones(96) == list(range(4, 100))
        assert begun.empty()
        running.cancel()

    asyncio.run(asyncio.wait_for(scenario(), 30))
