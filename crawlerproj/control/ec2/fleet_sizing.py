"""Measures the fleet's load, for the Auto Scaling group."""

import time
from asyncio import to_thread

from crawlerproj.core.model.operator_settings import Settings
from crawlerproj.core.policy.fleet_size import Load
from crawlerproj.stores.frontier.messages import Overview
from crawlerproj.stores.periodic_jobs import COORDINATOR, JobContext


class FleetSizing:
    role = COORDINATOR
    every_s = 30.0

    def __init__(self, settings: Settings) -> None:
        from crawlerproj.control.ec2.autoscaling import Autoscaler

        self._autoscaler = Autoscaler(settings)

    async def step(self, context: JobContext) -> bool:
        overview = await context.frontier.overview()
        scaling_state = await to_thread(
            self._autoscaler.step, load_of(overview), overview.scaling_state, time.time()
        )
        await context.frontier.save_scaling_state(scaling_state)
        return False


def load_of(overview: Overview) -> Load:
    standing_workers = [worker for worker in overview.workers if not worker.attached]
    return Load(
        runnable_sites=overview.due_sites + sum(worker.sites for worker in standing_workers),
        busy_slots=sum(worker.open for worker in standing_workers),
        slots=sum(worker.slots for worker in standing_workers),
        workers=len(standing_workers),
        machines=len({worker.host for worker in standing_workers}),
    )
