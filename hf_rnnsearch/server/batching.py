"""Decides when each request is translated.

Requests that wait at the same time are translated as one batch. Short, medium and long requests each have a queue and a
thread, so a long one delays only other long ones.
"""

import asyncio
from bisect import bisect
from concurrent.futures import ThreadPoolExecutor

from .jobs import Job, translate_jobs

_QUEUE_BOUNDS = 2_000, 20_000  # characters in a request
_BATCH_CHARACTERS = 20_000  # a batch takes no further request once it has so many


class Busy(Exception):
    """The server holds as many requests as it may."""


class _Queue:
    """Translates its jobs in order of arrival."""

    def __init__(self) -> None:
        self._waiting: dict[Job, asyncio.Future[None]] = {}
        self._thread = ThreadPoolExecutor(1)
        self._worker: asyncio.Task[None] | None = None

    async def run(self, job: Job) -> None:
        """Return when the job has its result. Cancelling this abandons the job."""
        self._waiting[job] = done = asyncio.get_running_loop().create_future()
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            await done
        except asyncio.CancelledError:
            job.is_abandoned = True
            self._waiting.pop(job, None)
            raise

    async def _work(self) -> None:
        while self._waiting:
            batch, size = {}, 0
            while self._waiting and size < _BATCH_CHARACTERS:
                job = next(iter(self._waiting))
                batch[job] = self._waiting.pop(job)
                size += job.size
            await asyncio.get_running_loop().run_in_executor(self._thread, translate_jobs, list(batch))
            for done in batch.values():
                if not done.cancelled():
                    done.set_result(None)


class Batcher:
    """Holds at most `max_jobs` jobs, counting those that are being translated."""

    def __init__(self, max_jobs: int) -> None:
        self._max_jobs, self._held = max_jobs, 0
        self._queues = [_Queue() for _ in range(len(_QUEUE_BOUNDS) + 1)]

    async def translate(self, job: Job) -> list[list[str]]:
        if self._held >= self._max_jobs:
            raise Busy
        self._held += 1
        try:
            await self._queues[bisect(_QUEUE_BOUNDS, job.size)].run(job)
        finally:
            self._held -= 1
        if isinstance(job.result, Exception):
            raise job.result
        return job.result
