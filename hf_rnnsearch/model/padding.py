"""Sentences of unlike length in one tensor."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

IGNORED = -100  # Transformers' label for a place with no token


def pad(rows: Sequence[Sequence[int]], value: int) -> Tensor:
    """Rows of token ids as one tensor, padded on the right."""
    return pad_sequence([torch.tensor(row, dtype=torch.long) for row in rows], batch_first=True, padding_value=value)


def padded(rows: Sequence[Sequence[int]], model: Any) -> Tensor:
    """Rows of token ids as one tensor on the model's device."""
    return pad(rows, model.config.pad_token_id).to(model.device)


def longest_first(lengths: Mapping[int, int], most_rows: int, most_tokens: int) -> Iterator[list[int]]:
    """The keys of `lengths` in batches of like length. A row of over `most_tokens` is a batch of its own."""
    waiting = sorted(lengths, key=lengths.__getitem__, reverse=True)
    while waiting:
        size = max(1, min(most_rows, most_tokens // lengths[waiting[0]]))
        batch, waiting = waiting[:size], waiting[size:]
        yield batch
