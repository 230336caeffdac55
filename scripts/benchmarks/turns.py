"""Lets several worker processes take turns, so that a machine whose speed drifts treats them all alike.

This file needs only the standard library, because OpenNMT-py's worker runs in another environment.
"""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

_MARK = "turn: "


class Clock:
    """A worker's side: times the work between two calls of `lap`."""

    def __init__(self) -> None:
        self.started = time.perf_counter()

    def lap(self, work: float = 0, **facts: Any) -> None:
        """Report the work done, then wait for the next turn. Exits when there is none."""
        seconds = time.perf_counter() - self.started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(f"\n{_MARK}{json.dumps({'work': work, 'seconds': seconds, 'peak_mb': peak, **facts})}", flush=True)
        if not sys.stdin.readline():
            os._exit(0)
        self.started = time.perf_counter()


def rate(laps: Sequence[Mapping[str, Any]]) -> float:
    return sum(lap["work"] for lap in laps) / sum(lap["seconds"] for lap in laps)


def serve(*jobs: Callable[..., None]) -> None:
    """Run the job that the command line names."""
    options = json.loads(sys.argv[1])
    {job.__name__: job for job in jobs}[options.pop("job")](**options)


class Worker:
    """The driver's side of one process."""

    def __init__(
        self, module: str, log: Path, python: str = sys.executable, checkout: Path | None = None, **options: Any
    ) -> None:
        """The package is imported from `checkout`, if that is given."""
        self.command, self.log = [python, "-P", "-m", f"benchmarks.{module}", json.dumps(options, default=str)], log
        self.paths = [str(path) for path in (Path(__file__).parents[1], checkout) if path]

    def start(self, threads: int | None = None) -> "Worker":
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(self.paths),
            "TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1",
        }
        environment |= {"OMP_NUM_THREADS": str(threads)} if threads else {}
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stderr=log, env=environment, text=True, **pipes)
        return self

    def report(self) -> dict[str, Any]:
        assert self.process.stdout is not None
        for line in self.process.stdout:
            if line.startswith(_MARK):
                return json.loads(line.removeprefix(_MARK))
        raise SystemExit(f"A worker failed. See {self.log}.")

    def turn(self) -> dict[str, Any]:
        print(file=self.process.stdin, flush=True)
        return self.report()

    def stop(self) -> None:
        self.process.communicate()


def take_turns(workers: Mapping[str, Worker], rounds: int) -> dict[str, list[dict[str, Any]]]:
    """Each worker's reports. Its first lap is start-up and warm-up, and is left out."""
    for worker in workers.values():
        worker.start().report()
    laps: dict[str, list[dict[str, Any]]] = {name: [] for name in workers}
    for _ in range(rounds):
        for name, worker in workers.items():
            laps[name].append(worker.turn())
    for worker in workers.values():
        worker.stop()
    return laps
