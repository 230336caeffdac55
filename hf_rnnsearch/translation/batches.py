"""Batches of sentences that are held in memory."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from torch import Tensor

from ..model.padding import pad

WINDOW_BATCHES = 32  # batches that are read ahead and sorted by length together


def longest_first(lengths: Mapping[int, int], most_rows: int, most_tokens: int) -> Iterator[list[int]]:
    """The keys of `lengths` in batches of like length. A row of over `most_tokens` is a batch of its own."""
    waiting = sorted(lengths, key=lengths.__getitem__, reverse=True)
    while waiting:
        size = max(1, min(most_rows, most_tokens // lengths[waiting[0]]))
        batch, waiting = waiting[:size], waiting[size:]
        yield batch


def padded(rows: Sequence[Sequence[int]], model: Any) -> Tensor:
    """Rows of token ids as one tensor on the model's device."""
    return pad(rows, model.config.pad_token_id).to(model.device)
