"""The task of a request that a user's spider made."""

import random

from crawlerproj.core.model.task import RequestTask
from crawlerproj.core.policy.pace import SLOW_DOWN_STATUSES
from crawlerproj.core.policy.retry_rules import retry_wait_s
from crawlerproj.worker.task_fetch import TaskFetch


class RequestFetch(TaskFetch):
    """Scrapy's own middlewares decide on its redirects and retries, as the spider expects."""

    is_users = True
    task: RequestTask

    def try_later(self, reason: str) -> None:
        """Give the task back to Redis, where it waits without a slot and survives this process."""
        task, now = self.task, self.now()
        if task.attempts == 1 and self.status not in SLOW_DOWN_STATUSES:
            self._origin.task_failed(now)
        task.note_failure(reason, self.sent_at or now)
        self._queue.give_back(task, now + retry_wait_s(task.attempts, jitter=random.random()))
        self._conclude()
