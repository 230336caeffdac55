"""What the text layer asks of a network."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

MAX_LENGTH = 10_000  # in one sentence
MAX_BEAMS = 256
LENGTH_MARGIN = 10  # tokens that an output may have beyond its share for each source token


class Candidate(NamedTuple):
    """One output of the search. Its ids stop at the end token, which is absent if the length limit came first."""

    ids: list[int]
    score: float = 0.0  # what the search ranks by: a sum of log-probabilities, divided by `scale`
    scale: float = 1.0  # its length to the power of the length penalty
    weights: np.ndarray | None = None  # α [target tokens, source tokens]; None without attention
    is_exact: bool = False  # whether that sum is the model's own, which a shortlist or a penalty would change


class Scored(NamedTuple):
    """The network's pass over a given output."""

    log_probability: float
    weights: np.ndarray | None


class Engine(Protocol):
    name: str
    precision: str  # of the matrix products

    def search(self, sources: Sequence[list[int]], every_beam: bool) -> list[list[Candidate]]:
        """Each source's best output, or all that its beam ends with, best first."""

    def score(self, pairs: Sequence[tuple[list[int], list[int]]]) -> list[Scored]:
        """Teacher forcing over each source and target, with the whole vocabulary."""


def is_surely_over(tokens: int, *texts: str) -> bool:
    """Whether a text is too long to be worth encoding, which takes a hundred times its size in memory."""
    return max(map(len, texts)) > 50 * tokens


def batches(lengths: Sequence[int], max_rows: Callable[[int], int], alike: bool = False) -> Iterator[list[int]]:
    """Indices into `lengths`, longest first. A batch's longest decides its `max_rows`. If `alike`, all are as long."""
    order, start = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True), 0
    while start < len(order):
        longest = lengths[order[start]]
        batch = order[start : start + max(1, max_rows(longest))]
        yield (batch := [index for index in batch if not alike or lengths[index] == longest])
        start += len(batch)
