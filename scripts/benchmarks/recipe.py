"""The default recipe of whichever checkout is on the path. It uses only what every release has."""

import tempfile
from typing import Any

from transformers import Trainer

from hf_rnnsearch import train
from hf_rnnsearch.hardware import tune_process

from . import workload
from .turns import Clock, serve


def steps(**settings: Any) -> None:
    """The first lap is empty, the second runs from the files to step 1, and each later one counts target tokens."""
    clock, step, tokens = Clock(), Trainer.training_step, list[int]()

    def counted_step(self: Any, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
        if len(tokens) in (0, workload.STEPS_PER_LAP):
            clock.lap(sum(tokens) or 1)
            tokens.clear()
        tokens.append(int(num_items_in_batch))
        return step(self, model, inputs, num_items_in_batch)

    Trainer.training_step = counted_step
    clock.lap()
    with tempfile.TemporaryDirectory(dir=settings.pop("folder")) as folder:
        train(output_dir=folder, max_steps=10**5, **settings)


if __name__ == "__main__":
    tune_process()
    serve(steps)
