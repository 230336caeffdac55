"""Measure training and decoding speed and memory, beside OpenNMT-py if its environment is given."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import sacrebleu
import torch
from benchmarks import matched, workload
from benchmarks.turns import Worker, rate, take_turns

from hf_rnnsearch import InputError, Translator, read_corpus
from hf_rnnsearch.hardware import has_fast_bf16
from hf_rnnsearch.views.tables import table

PEER, TRANSFORMER = "OpenNMT-py", "CTranslate2, Transformer, int8"
PARTS = ("training", "decoding", "paper", "scaling")
_BF16 = "kernels, bf16"
_LONGEST_RACE = 30  # minutes

Laps = Sequence[dict[str, Any]]


def show(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(table(headers, list(rows)), end="\n\n", flush=True)


def beside_peer(laps: dict[str, Laps], name: str) -> str:
    return f"{rate(laps[name]):,.0f}" + (f" ({rate(laps[name]) / rate(laps[PEER]):.2f}×)" if PEER in laps else "")


class Benchmark:
    """Each public method is one part, and prints one Markdown table."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.folder, self.device = options, options.work_dir.resolve(), options.device
        self.languages = options.source_lang, options.target_lang
        self.corpus = read_corpus(options.train_file, *self.languages)
        self.test = read_corpus(options.test_file, *self.languages)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.bf16 = self.device != "cpu" or has_fast_bf16()  # emulated, a lap can take many minutes

    @cached_property
    def _operations(self) -> float:
        return matched.prepare(self.corpus, self.test, self.folder)

    def _worker(self, module: str, job: str, **options: Any) -> Worker:
        return Worker(module, self.folder / "workers.log", job=job, **options)

    def _matched(self, job: str, paths: dict[str, dict[str, Any]], peer: Mapping[str, Any] = {}) -> dict[str, Worker]:
        assert self._operations  # the workers read the files that computing it writes
        common = {"folder": self.folder, "device": self.device}
        workers = {name: self._worker("matched", job, **options, **common) for name, options in paths.items()}
        if self.options.opennmt_python:
            workers[PEER] = self._worker("peer", job, python=self.options.opennmt_python, **common, **peer)
        return workers

    def models(self) -> None:
        """Train the models to decode with, side by side and untimed, unless the work folder has them."""
        files = {"ours": workload.FACTS, PEER: "opennmt.pt"}
        workers = self._matched("train", {"ours": {"bleu": self.options.bleu}}, peer={"steps": self.options.steps})
        missing = [worker for name, worker in workers.items() if not (self.folder / files[name]).exists()]
        for worker in missing:
            worker.start(threads=max(1, torch.get_num_threads() // len(missing)))
        for worker in missing:
            worker.report()
            worker.stop()

    def training(self) -> None:
        paths: dict[str, dict[str, Any]] = {"plain": {"tuned": False}, "kernels, fp32": {}}
        workers = self._matched("train", paths | ({_BF16: {"bf16": True}} if self.bf16 else {}))
        peaks = {
            f"{bf16}": self._worker("matched", "multiply", device=self.device, bf16=bf16) for bf16 in {False, self.bf16}
        }
        laps: dict[str, Laps] = dict(take_turns(workers | peaks, self.options.rounds))
        rows = []
        for name in workers:
            peak = rate(laps[f"{name == _BF16}"])
            share = f"{rate(laps[name]) * self._operations / peak:.0%} of {peak / 1e9:.0f} GFLOPS"
            rows.append(
                [name, beside_peer(laps, name), "" if name == PEER else share, f"{laps[name][-1]['peak_mb']:,.0f}"]
            )
        show(["Training", "Target tokens/s", "Share of the matrix-product rate", "Peak MB"], rows)

    def decoding(self) -> None:
        self.models()
        paths: dict[str, dict[str, Any]] = {"torch, fp32": {"engine": "torch"}}
        if self.device == "cpu":
            paths |= {"ONNX, fp32": {}, "ONNX, int8": {"precision": "int8", "model": "unlisted"}}
            paths |= {"ONNX, int8, shortlist": {"precision": "int8"}}
        workers = self._matched("decode", paths)
        if python := self.options.opennmt_python:
            workers[TRANSFORMER] = self._worker(
                "transformer", "decode", python=python, folder=self.folder, device=self.device
            )
        rounds, references = workload.DECODING_ROUNDS, [target for _, target in self.test]
        references = [target for part in range(rounds) for target in references[part::rounds]]
        laps = take_turns(workers, rounds * len(workload.DECODING))
        settings: list[dict[str, Laps]] = [
            {name: laps[name][index * rounds :][:rounds] for name in laps} for index in range(len(workload.DECODING))
        ]
        rows = []
        for name in workers:
            outputs = [
                matched.untokenize(text) if name in (PEER, TRANSFORMER) else text
                for lap in laps[name][:rounds]
                for text in lap["outputs"]
            ]
            bleu = sacrebleu.corpus_bleu(outputs, [references], tokenize="none", force=True).score
            words = statistics.mean(len(text.split()) for text in outputs)
            quality = ["", ""] if name == TRANSFORMER else [f"{bleu:.2f}", f"{words:.1f}"]
            rows.append([name, *(beside_peer(setting, name) for setting in settings), *quality])
        show(["Sentences/s", *workload.DECODING, "BLEU", "Words out"], rows)

    def _bleu(self, outputs: list[str]) -> float:
        return sacrebleu.corpus_bleu(outputs, [[target for _, target in self.test]], tokenize="none", force=True).score

    def race(self) -> None:
        """Minutes to reach `--goal`. Our schedule depends on the budget, so each budget is a run of its own."""
        options, rows, (source, target) = self.options, [], self.languages
        for minutes in (1, 1.5, 2, 3, 4, 6, 10, 20):
            with tempfile.TemporaryDirectory(dir=self.folder) as run:
                flags = ["--train_file", *options.train_file, "--source_lang", source, "--target_lang", target]
                flags += ["--output_dir", run, "--max_minutes", str(minutes), "--eval_strategy", "no"]
                started = time.perf_counter()
                subprocess.run([sys.executable, "-m", "hf_rnnsearch", "train", *flags], check=True, capture_output=True)
                seconds = time.perf_counter() - started
                bleu = self._bleu(Translator.from_pretrained(run, split=False).translate(s for s, _ in self.test))
            rows.append([f"`rnnsearch train --max_minutes {minutes}`", f"{seconds / 60:.1f}", f"{bleu:.1f}"])
            if bleu >= options.goal:
                break
        if options.opennmt_python:
            worker = self._matched("race", {})[PEER].start()
            lap, seconds = worker.report(), 0.0
            while True:
                seconds, bleu = seconds + lap["seconds"], self._bleu(list(map(matched.untokenize, lap["outputs"])))
                rows.append([f"{PEER}, step {lap['work']:,}", f"{seconds / 60:.1f}", f"{bleu:.1f}"])
                if bleu >= options.goal or seconds > 60 * _LONGEST_RACE:
                    break
                lap = worker.turn()
            worker.stop()
        show(["Race", "Minutes", "BLEU"], rows)

    def _sizes(self, title: str, workers: dict[str, Worker], rounds: int) -> None:
        laps = take_turns(workers, rounds)
        rows = [[name, f"{1 / rate(laps[name]):.2f}", f"{laps[name][-1]['peak_mb']:,.0f}"] for name in laps]
        show([title, "Seconds", "Peak MB"], rows)

    def paper(self) -> None:
        shape = {"device": self.device, "pairs": 80, "words": 30_000, "paper": True}
        workers = {f"{n} words each": self._worker("sizes", "update", source=n, target=n, **shape) for n in (25, 50)}
        self._sizes("One update at the paper's size", workers, rounds=2)

    def scaling(self) -> None:
        self.models()
        usual = {"device": self.device, "source": 15, "target": 15, "words": workload.VOCABULARY}
        changes = {"usual": {}, "source × 10": {"source": 150}, "vocabulary × 10": {"words": 10 * workload.VOCABULARY}}
        for title, job, pairs in (("One update, 64 pairs", "update", 64), ("Beam 5, 32 sentences", "search", 32)):
            workers = {
                name: self._worker("sizes", job, pairs=pairs, **usual | change) for name, change in changes.items()
            }
            self._sizes(title, workers, rounds=3)
        common = {"folder": self.folder, "device": self.device}
        workers = {f"test file × {n}": self._worker("sizes", "translate_file", copies=n, **common) for n in (1, 10)}
        self._sizes("`rnnsearch translate`, greedy", workers, rounds=1)

    def preparation(self) -> None:
        rows = []
        for copies in (1, 10):
            files = [self.folder / f"copies-{copies}.{side}" for side in ("src", "tgt")]
            for index, path in enumerate(files):  # each copy is numbered, so that no pair repeats another
                with path.open("w", encoding="utf-8") as stream:
                    stream.writelines(f"{' '.join(p[index].split())} {n}\n" for n in range(copies) for p in self.corpus)
            (lap,) = take_turns({"": self._worker("sizes", "preparation", files=files, languages=self.languages)}, 1)[
                ""
            ]
            rows.append([f"× {copies}", f"{lap['work']:,}", f"{lap['seconds']:.0f}", f"{lap['private_mb']:,.0f}"])
            for path in files:
                path.unlink()
        show(["Corpus", "Pairs", "Seconds", "Peak private MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--train_file", nargs="+", required=True, metavar="CORPUS")
    parser.add_argument("--test_file", nargs="+", required=True, metavar="CORPUS", help="the pairs to decode")
    parser.add_argument("--source_lang", required=True)
    parser.add_argument("--target_lang", required=True)
    parser.add_argument("--opennmt_python", help="the Python of an environment with OpenNMT-py 3.5 and CTranslate2")
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=(*PARTS, "race", "preparation", "models"))
    parser.add_argument("--goal", type=float, default=50, help="the BLEU that ends the race")
    parser.add_argument("--rounds", type=int, default=6, help="turns that each path takes at training")
    parser.add_argument("--steps", type=int, default=500, help="that OpenNMT-py's model to decode with is trained for")
    parser.add_argument(
        "--bleu", type=float, default=36.4, help="what that model reaches; ours is trained until it does"
    )
    parser.add_argument("--work_dir", type=Path, default=Path("runs/benchmark"), help="keeps them: one for each corpus")
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("there is no GPU here; use --device cpu")
    try:
        benchmark = Benchmark(options)
        for part in options.parts:
            print(f"Running: {part}", file=sys.stderr)
            getattr(benchmark, part)()
    except InputError as error:
        sys.exit(f"benchmark.py: error: {error}")


if __name__ == "__main__":
    main()
