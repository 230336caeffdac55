"""OpenNMT-py 3.5 on the matched workload. Runs in that toolkit's own environment."""

import itertools
import json
import time
from functools import partial
from pathlib import Path
from typing import Any

from . import workload
from .turns import Clock, serve

# For the race: the sizes of our default recipe, and a schedule for a short run.
_RACING = {
    "word_vec_size": 128,
    "hidden_size": 256,
    "dropout": [0.1],
    "label_smoothing": 0.1,
    "learning_rate": 0.004,
    "start_decay_steps": 1000,
    "decay_steps": 250,
    "learning_rate_decay": 0.6,
    "save_checkpoint_steps": 250,
}


def _run(folder: str, device: str, **changes: Any) -> None:
    from onmt.bin.train import _get_parser
    from onmt.bin.train import train as run

    options = {
        "data": {"corpus_1": {"path_src": f"{folder}/train.src", "path_tgt": f"{folder}/train.tgt"}},
        "src_vocab": f"{folder}/vocab.src",
        "tgt_vocab": f"{folder}/vocab.tgt",
        "src_words_min_frequency": 0,
        "encoder_type": "brnn",
        "rnn_type": "GRU",
        "global_attention": "mlp",
        "layers": 1,
        "word_vec_size": workload.EMBEDDING,
        "hidden_size": workload.HIDDEN,
        "dropout": [workload.DROPOUT],
        "optim": "adam",
        "learning_rate": workload.LEARNING_RATE,
        "batch_size": workload.PAIRS,
        "seed": 1,
        "num_workers": 0,
        "bucket_size": 32768,
        "train_steps": 10**6,
        "save_checkpoint_steps": 10**6,
        "save_model": f"{folder}/opennmt",
        **({} if device == "cpu" else {"world_size": 1, "gpu_ranks": [0]}),
    }
    config = Path(folder, "opennmt.yaml")
    config.write_text(json.dumps(options | changes), encoding="utf-8")
    run(_get_parser().parse_args(["-config", str(config)]))


def train(folder: str, device: str, steps: int | None = None) -> None:
    """Report laps, or with `steps` train for so many and save the model."""
    from onmt.trainer import Trainer

    clock, step, count, counted = Clock(), Trainer._gradient_accumulation, itertools.count(1), 0

    def timed_step(self: Any, batches: Any, normalization: Any, totals: Any, report: Any) -> None:
        nonlocal counted
        step(self, batches, normalization, totals, report)
        if steps is None and next(count) % workload.STEPS_PER_LAP == 0:
            clock.lap(totals.n_words - counted)
            counted = totals.n_words

    Trainer._gradient_accumulation = timed_step
    _run(folder, device, train_steps=steps or 10**6)
    Path(folder, f"opennmt_step_{steps}.pt").replace(Path(folder, "opennmt.pt"))
    clock.lap()


def race(folder: str, device: str, **changes: Any) -> None:
    """A lap runs to the next checkpoint, and reports its translations. Making those is not timed."""
    from onmt.models.model_saver import ModelSaver

    clock, save = Clock(), ModelSaver.save
    lines = Path(folder, "test.src").read_text(encoding="utf-8").splitlines()

    def scored_save(self: Any, step: int, **options: Any) -> None:
        save(self, step, **options)
        seconds, path = time.perf_counter() - clock.started, Path(folder, f"race_step_{step}.pt")
        outputs = _translator(folder, device, path.name, 5, 32)(lines)
        path.unlink()
        clock.lap(step, seconds=seconds, outputs=outputs)

    ModelSaver.save = scored_save
    _run(folder, device, save_model=f"{folder}/race", **_RACING | changes)


def _translator(folder: str, device: str, model: str, beam: int, batch: int) -> Any:
    from onmt.bin.translate import _get_parser
    from onmt.inference_engine import InferenceEnginePY
    from onmt.utils.parse import ArgumentParser

    flags = ["-model", f"{folder}/{model}", "-src", f"{folder}/test.src", "-output", f"{folder}/opennmt.out"]
    flags += ["-beam_size", str(beam), "-batch_size", str(batch), "-gpu", "-1" if device == "cpu" else "0"]
    options = _get_parser().parse_args(flags)
    ArgumentParser.validate_translate_opts(options)
    ArgumentParser._get_all_transform_translate(options)
    ArgumentParser._validate_transforms_opts(options)
    ArgumentParser.validate_translate_opts_dynamic(options)
    engine = InferenceEnginePY(options)
    return lambda lines: [best for best, *_ in engine.infer_list(lines)[1]]


def decode(folder: str, device: str) -> None:
    workload.time_decoding(folder, partial(_translator, folder, device, "opennmt.pt"))


if __name__ == "__main__":
    serve(train, race, decode)
