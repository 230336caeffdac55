"""How many cores to work on."""

import math
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


@cache
def quota() -> int:
    """The cores' worth of time that a container is given, under version 2 or 1 of Linux's control groups."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no limit is "max", or -1
            allowed, period = map(int, " ".join((_CGROUP / name).read_text() for name in names).split())
            if allowed > 0:
                return math.ceil(allowed / period)
    return sys.maxsize


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, quota())


def workers() -> int:
    """The `available_cores`, or fewer if `OMP_NUM_THREADS` says so."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return min(available_cores(), int(wanted) or 1) if wanted.isdecimal() else available_cores()
