"""How tight loops are compiled, and spread over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numba

from .runtime.cores import workers

Job = TypeVar("Job")
Result = TypeVar("Result")

_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def compiled(function: Callable[..., Any]) -> Any:
    """Numba renews its cache when a function's own file changes, but not when one that it calls does."""
    try:
        return numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # it can write nowhere, as in a read-only container
        return numba.njit(function, **_OPTIONS)


def on_all_cores(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """The results in order, so that no sum depends on the number of cores. Only a few jobs are taken ahead."""
    cores, waiting = workers(), deque[Future[Result]]()
    with ThreadPoolExecutor(cores) as pool:
        for job in jobs:
            waiting.append(pool.submit(work, job))
            if len(waiting) > 2 * cores:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
