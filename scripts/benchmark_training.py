"""Time the default recipe beside another checkout's: the way to step 1, and steps on an idle and on a busy machine."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.turns import Worker, rate

from hf_rnnsearch.views.tables import table


def compare(other: Path, rounds: int, log: Path, **settings: Any) -> str:
    workers = [
        Worker("recipe", log, checkout=path, job="steps", **settings) for path in (other, Path(__file__).parents[1])
    ]

    def rates(count: int) -> list[float]:
        laps = [[worker.turn() for worker in workers] for _ in range(count)]
        return [rate(each) for each in zip(*laps, strict=True)]

    for worker in workers:
        worker.start().report()
    starts = rates(1)
    rates(1)  # warm-up, and any compiling
    idle = rates(rounds)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other_program:
        try:
            busy = rates(rounds // 2)
        finally:
            other_program.kill()
    for worker in workers:
        worker.stop()
    rows = [
        ["From the files to step 1, seconds", *(f"{1 / each:.0f}" for each in starts), f"{starts[1] / starts[0]:.2f}×"],
        ["Target tokens/s", *(f"{each:,.0f}" for each in idle), f"{idle[1] / idle[0]:.2f}×"],
        [
            "The same, beside one busy process",
            *(f"{each:,.0f} ({each / alone:.0%})" for each, alone in zip(busy, idle, strict=True)),
            f"{busy[1] / busy[0]:.2f}×",
        ],
    ]
    return table(["", "The other", "This", "Faster"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the folder of another commit")
    parser.add_argument("--train_file", nargs="+", required=True, metavar="CORPUS")
    parser.add_argument("--validation_file", nargs="+", metavar="CORPUS")
    parser.add_argument("--source_lang", required=True)
    parser.add_argument("--target_lang", required=True)
    parser.add_argument("--settings", type=json.loads, default={}, help="more settings of `train` for both, as JSON")
    parser.add_argument("--rounds", type=int, default=12, help="turns that each checkout takes on the idle machine")
    parser.add_argument("--log", type=Path, default=Path("runs/benchmark-training.log"), help="of the workers")
    options = vars(parser.parse_args())
    if not ((other := options.pop("other").resolve()) / "hf_rnnsearch").is_dir() or options["rounds"] < 2:
        parser.error("give a checkout, with its hf_rnnsearch folder, and at least two rounds")
    options["log"].parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        print(compare(other, folder=scratch, **options.pop("settings"), **options))
