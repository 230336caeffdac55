"""Runs the two graphs on ONNX Runtime, with a worker for each core."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import onnxruntime

from ..text.engine import Candidate, Scored, batches
from .cores import workers

onnxruntime.disable_telemetry_events()  # for a program that imported ONNX Runtime before this package

_Found = TypeVar("_Found")

_BATCH_WEIGHTS = 2**22  # bounds a batch's memory: sentences × beams × source tokens²
_BATCH_ROWS = 2**11  # sentences × beams


@dataclass(frozen=True)
class GraphInfo:
    """What the engine must know of its graphs."""

    precision: str
    beams: int
    length_penalty: float
    is_exact: bool  # whether the search's scores are the model's own


def padded_length(length: int) -> int:
    """A sentence is padded by its own length alone. Other padding would change the order of sums, and so the last
    bit of a value, which int8's rounding can turn into another word."""
    return length + -length % max(4, 2 ** (length.bit_length() - 3))


def open_session(graph: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # a failure is raised, and need not be logged
    options.enable_mem_pattern = False  # shapes change at every step
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _padded(rows: Sequence[list[int]], width: int) -> np.ndarray:
    return np.array([row + [0] * (width - len(row)) for row in rows], dtype=np.int64)


class OnnxEngine:
    """An `Engine`. `search` and `score` give each graph, and are called when it is first needed."""

    name = "onnx"

    def __init__(
        self, search: Callable[[], bytes], score: Callable[[], bytes], info: GraphInfo, batch_size: int
    ) -> None:
        self.graphs, self.info = {"search": search, "score": score}, info
        self.batch_size, self.precision = batch_size, info.precision

    @cached_property
    def _searching(self) -> Any:
        return open_session(self.graphs["search"]())

    @cached_property
    def _scoring(self) -> Any:
        return open_session(self.graphs["score"]())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}  # without the sessions

    def _each_batch(
        self, lengths: list[int], beams: int, run: Callable[[list[int], int], list[_Found]]
    ) -> list[_Found]:
        """Call `run(indices, padded length)` for each batch, and put the results in order."""
        order, count = sorted(range(len(lengths)), key=lengths.__getitem__), workers()
        widths = [padded_length(lengths[index]) for index in order]
        max_rows = min(self.batch_size, _BATCH_ROWS // beams)
        jobs = list(batches(widths, lambda width: min(max_rows, _BATCH_WEIGHTS // (beams * width**2)), alike=True))

        def work(job: list[int]) -> list[_Found]:
            return run([order[place] for place in job], widths[job[0]])

        if len(jobs) < 2 or count == 1:
            results = list(map(work, jobs))
        else:
            with ThreadPoolExecutor(count) as pool:
                results = list(pool.map(work, jobs))
        found = {
            order[place]: one
            for job, batch_results in zip(jobs, results, strict=True)
            for place, one in zip(job, batch_results, strict=True)
        }
        return [found[index] for index in range(len(lengths))]

    def search(self, sources: Sequence[list[int]], every_beam: bool) -> list[list[Candidate]]:
        session, info = self._searching, self.info
        wanted = info.beams if every_beam else 1

        def run(batch: list[int], width: int) -> list[list[Candidate]]:
            outputs = session.run(None, {"input_ids": _padded([sources[index] for index in batch], width)})
            tokens, lengths, scores = (output[:, :wanted].tolist() for output in outputs[:3])
            weights = outputs[3] if outputs[3:] else None
            return [
                [
                    Candidate(
                        tokens[row][beam][:length],
                        scores[row][beam],
                        length**info.length_penalty,
                        None if weights is None else weights[row, beam, :length, : len(sources[index])],
                        info.is_exact,
                    )
                    for beam, length in enumerate(lengths[row])
                    if length
                ]
                for row, index in enumerate(batch)
            ]

        return self._each_batch(list(map(len, sources)), info.beams, run)

    def score(self, pairs: Sequence[tuple[list[int], list[int]]]) -> list[Scored]:
        session = self._scoring if pairs else None

        def run(batch: list[int], width: int) -> list[Scored]:
            sources, targets = zip(*(pairs[index] for index in batch), strict=True)
            inputs = {"input_ids": _padded(sources, width), "labels": _padded(targets, max(map(len, targets)))}
            log_probs, *weights = session.run(None, inputs)  # type: ignore[union-attr]
            return [
                Scored(
                    float(log_probs[row, : len(target)].sum()),
                    weights[0][row, : len(target), : len(source)] if weights else None,
                )
                for row, (source, target) in enumerate(zip(sources, targets, strict=True))
            ]

        return self._each_batch([len(source) for source, _ in pairs], 1, run)
