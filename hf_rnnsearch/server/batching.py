"""Decides when each request is translated.

Requests that wait at the same time are translated as one batch. Short, medium and long requests each have a queue and a
thread, so a long one delays only other long ones.
"""

import asyncio
from bisect import bisect
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from starlette.exceptions import HTTPException

from .jobs import Job, translate_jobs

_QUEUE_BOUNDS = 2_000, 20_000  # characters in a request
_BATCH_CHARACTERS = 20_000  # a batch takes no further request once it has so many


def _translate_until(job: Job, waiting: deque[Job]) -> None:
    """Translate batches in order of arrival until one has held this job. An earlier call's batch may have done so."""
    while not job.is_taken:
        batch, size = [], 0
        while waiting and size < _BATCH_CHARACTERS:
            batch.append(next_job := waiting.popleft())
            next_job.is_taken, size = True, size + next_job.size
        translate_jobs(batch)


class Batcher:
    """Holds at most `max_jobs` jobs, counting those that are being translated."""

    def __init__(self, max_jobs: int) -> None:
        self._max_jobs, self._held = max_jobs, 0
        self._queues = [(deque[Job](), ThreadPoolExecutor(1)) for _ in range(len(_QUEUE_BOUNDS) + 1)]

    async def translate(self, job: Job) -> Any:
        """Cancelling this abandons the job."""
        if self._held >= self._max_jobs:
            raise HTTPException(429, f"Slowdown: {self._max_jobs} requests are already waiting", {"Retry-After": "1"})
        waiting, thread = self._queues[bisect(_QUEUE_BOUNDS, job.size)]
        waiting = deque() if job.task else waiting  # a task is a batch of its own
        waiting.append(job)
        self._held += 1
        try:
            await asyncio.get_running_loop().run_in_executor(thread, _translate_until, job, waiting)
        finally:
            self._held -= 1
            job.is_abandoned, job.texts, job.task = True, [], None  # it may still be queued, and must take no room
        if isinstance(job.result, Exception):
            raise job.result
        return job.result
