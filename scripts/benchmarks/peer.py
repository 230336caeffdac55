"""OpenNMT-py 3.5 on the matched workload. Runs in that toolkit's own environment."""

import itertools
import json
from pathlib import Path
from typing import Any

from . import workload
from .turns import Clock, serve


def train(folder: str, device: str, steps: int | None = None) -> None:
    """Report laps, or with `steps` train for so many and save the model."""
    from onmt.bin.train import _get_parser
    from onmt.bin.train import train as run
    from onmt.trainer import Trainer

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
        "train_steps": steps or 10**6,
        "save_checkpoint_steps": 10**6,
        "save_model": f"{folder}/opennmt",
        **({} if device == "cpu" else {"world_size": 1, "gpu_ranks": [0]}),
    }
    config = Path(folder, "opennmt.yaml")
    config.write_text(json.dumps(options), encoding="utf-8")
    clock, step, count, counted = Clock(), Trainer._gradient_accumulation, itertools.count(1), 0

    def timed_step(self: Any, batches: Any, normalization: Any, totals: Any, report: Any) -> None:
        nonlocal counted
        step(self, batches, normalization, totals, report)
        if steps is None and next(count) % workload.STEPS_PER_LAP == 0:
            clock.lap(totals.n_words - counted)
            counted = totals.n_words

    Trainer._gradient_accumulation = timed_step
    run(_get_parser().parse_args(["-config", str(config)]))
    Path(folder, f"opennmt_step_{steps}.pt").replace(Path(folder, "opennmt.pt"))
    clock.lap()


def decode(folder: str, device: str) -> None:
    from onmt.bin.translate import _get_parser
    from onmt.inference_engine import InferenceEnginePY
    from onmt.utils.parse import ArgumentParser

    def translator(beam: int, batch: int) -> Any:
        flags = ["-model", f"{folder}/opennmt.pt", "-src", f"{folder}/test.src", "-output", f"{folder}/opennmt.out"]
        flags += ["-beam_size", str(beam), "-batch_size", str(batch), "-gpu", "-1" if device == "cpu" else "0"]
        options = _get_parser().parse_args(flags)
        ArgumentParser.validate_translate_opts(options)
        ArgumentParser._get_all_transform_translate(options)
        ArgumentParser._validate_transforms_opts(options)
        ArgumentParser.validate_translate_opts_dynamic(options)
        engine = InferenceEnginePY(options)
        return lambda lines: [best for best, *_ in engine.infer_list(lines)[1]]

    workload.time_decoding(folder, translator)


if __name__ == "__main__":
    serve(train, decode)
