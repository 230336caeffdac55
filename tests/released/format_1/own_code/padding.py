"""Sentences of unlike length in one tensor."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

IGNORED = -100  # Transformers' label for a place with no token


def pad(rows: Sequence[Sequence[int]], value: int) -> Tensor:
    """Rows of token ids as one tensor, padded on the right."""
    return pad_sequence([torch.tensor(row, dtype=torch.long) for row in rows], batch_first=True, padding_value=value)
