"""What the text layer asks of a network."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np


class Candidate(NamedTuple):
    """One output of the search. Its ids stop at the end token, which is absent if the length limit came first."""

    ids: list[int]
    score: float = 0.0  # what the search ranks by: the log-probability divided by `scale`
    scale: float = 1.0  # its length to the power of the length penalty


class Forced(NamedTuple):
    """The network's pass over a given output."""

    log_probability: float
    weights: np.ndarray | None  # α [target tokens, source tokens]; None without attention


class Engine(Protocol):
    def search(self, sources: Sequence[list[int]], every_beam: bool) -> list[list[Candidate]]:
        """Each source's best output, or all that its beam ends with, best first."""

    def force(self, pairs: Sequence[tuple[list[int], list[int]]]) -> list[Forced]:
        """Teacher forcing over each source and target."""
