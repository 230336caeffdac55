"""The bundled model of whichever checkout is on the path. It uses only what every release has."""

import itertools
import subprocess
import sys
from pathlib import Path
from typing import Any

from hf_rnnsearch import Translator, bundled_model
from hf_rnnsearch.hardware import tune_process

from . import workload
from .turns import Clock, serve


def decode(folder: str) -> None:
    def translator(beam: int, batch: int) -> Any:
        loaded = Translator.from_pretrained(bundled_model(), num_beams=beam, batch_size=batch, precision="auto")
        return workload.in_turn(loaded.translate) if batch == 1 else loaded.translate

    workload.time_decoding(folder, translator)


def entrances(folder: str) -> None:
    """A lap for each way in, with its default arguments: the command's settings, `Translator` and the pipeline."""
    from transformers import pipeline

    lines, model = Path(folder, "test.src").read_text(encoding="utf-8").splitlines(), bundled_model()
    translators = Translator.from_pretrained(model, precision="auto"), Translator.from_pretrained(model)
    ways = [*(translator.translate for translator in translators), pipeline("translation", model=model)]
    for translate in ways:
        translate(lines[:8])
    clock = Clock()
    clock.lap()
    for translate in itertools.cycle(ways):
        clock.lap(len(translate(lines)))


def command(arguments: list[str]) -> None:
    """A lap is one whole process."""
    clock = Clock()
    while True:
        subprocess.run([sys.executable, "-P", "-m", "hf_rnnsearch", *arguments], check=True, capture_output=True)
        clock.lap(1)


if __name__ == "__main__":
    tune_process()
    serve(decode, entrances, command)
