"""Time and memory at the paper's size, and as the job grows."""

import tempfile
import threading
import time
from contextlib import nullcontext
from pathlib import Path

import psutil
import torch

from hf_rnnsearch import RNNSearchConfig, RNNSearchForConditionalGeneration
from hf_rnnsearch.cli.main import main
from hf_rnnsearch.data.batches import LengthBatches
from hf_rnnsearch.data.encoding import lengths_of, open_encoded
from hf_rnnsearch.engines.in_memory import choose_engine
from hf_rnnsearch.hardware import tune_process
from hf_rnnsearch.training.kernels import workers
from hf_rnnsearch.training.kernels.choosing import is_compiled, kernels_for
from hf_rnnsearch.training.prepare.building import prepare
from hf_rnnsearch.training.prepare.cache import CachedCorpora
from hf_rnnsearch.training.prepare.prepared import ENCODED_PAIRS
from hf_rnnsearch.training.settings.resolving import Settings

from .matched import matched_config, untokenize
from .turns import Clock, serve


def _model(words: int, device: str, paper: bool = False) -> RNNSearchForConditionalGeneration:
    config = RNNSearchConfig(cell="paper_gru", readout="maxout") if paper else matched_config(words, words)
    return RNNSearchForConditionalGeneration(config).to(device)


def update(device: str, pairs: int, source: int, target: int, words: int, paper: bool = False) -> None:
    """A lap is one update on random sentences of exactly these lengths."""
    model, clock = _model(words, device, paper).train(), Clock()
    parameters = list(model.parameters())
    optimizer = torch.optim.Adadelta(parameters, rho=0.95) if paper else torch.optim.AdamW(parameters, fused=True)
    ids, labels = (torch.randint(4, words, (pairs, length), device=device) for length in (source, target))
    with workers.working() if is_compiled(kernels_for(model)) else nullcontext():
        while True:
            model(ids, labels=labels, loss_only=True).loss.backward()
            norm = torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()
            optimizer.zero_grad()
            clock.lap(1, norm=float(norm))


def search(device: str, pairs: int, source: int, target: int, words: int) -> None:
    """A lap is one batch, with beam 5, to outputs of exactly `target` tokens."""
    settings = {"num_beams": 5, "min_new_tokens": target, "max_new_tokens": target}
    engine = choose_engine(_model(words, device).eval(), settings, "auto", "fp32", pairs, None)
    sources, clock = torch.randint(4, words, (pairs, source)).tolist(), Clock()
    while True:
        engine.search(sources, every_beam=False)
        clock.lap(1)


def translate_file(folder: str, device: str, copies: int) -> None:
    """A lap is `rnnsearch translate`, greedy, on copies of the test sentences."""
    lines = Path(folder, "test.src").read_text(encoding="utf-8").splitlines()
    path, clock = Path(folder, f"input-{copies}.txt"), Clock()
    path.write_text("".join(f"{untokenize(line)}\n" for line in lines) * copies, encoding="utf-8")
    flags = ["--input", str(path), "--output", f"{path}.out", "--num_beams", "1", "--device", device]
    clock.lap()
    while main(["translate", "--model", f"{folder}/model", *flags]) == 0:
        clock.lap(1)


def preparation(files: list[str], languages: list[str]) -> None:
    """One lap: from the files to the first batch, with the peak of the memory that no file backs."""
    process, private, clock = psutil.Process(), [0], Clock()

    def watch() -> None:
        while True:
            memory = process.memory_info()
            private[0] = max(private[0], memory.rss - getattr(memory, "shared", 0))
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    clock.lap()
    with tempfile.TemporaryDirectory(dir=Path(files[0]).parent) as folder:
        given = {"train_file": files, "source_lang": languages[0], "target_lang": languages[1], "output_dir": folder}
        settings, path = Settings.of(given | {"cache_corpus": False}), Path(folder, "prepared")
        pairs = prepare(settings, CachedCorpora(settings), None, path, None).pairs
        next(iter(LengthBatches(lengths_of(open_encoded(path / ENCODED_PAIRS)), 800, by_tokens=True, seed=0)))
    clock.lap(pairs, private_mb=private[0] / 2**20)


if __name__ == "__main__":
    tune_process()
    serve(update, search, translate_file, preparation)
