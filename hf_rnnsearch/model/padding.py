"""Sentences of unlike length in one tensor."""

from collections.abc import Sequence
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


def source_mask(input_ids: Tensor, attention_mask: Tensor | None, pad_token_id: int) -> Tensor:
    """True on real source tokens [B, S]. With no mask given, those are all that are not padding."""
    mask = input_ids != pad_token_id if attention_mask is None else attention_mask.bool()
    if not torch.compiler.is_exporting() and not mask.any(-1).all():  # a graph cannot branch on its data
        raise ValueError("A source sentence has no tokens. Encode it with the tokenizer's end token.")
    return mask


def after_left_padding(ids: Tensor, pad_token_id: int) -> Tensor | None:
    """True from each row's first real token on [B, T], or None if no row begins with padding."""
    real = ids != pad_token_id
    return None if not torch.compiler.is_exporting() and real[:, 0].all() else real.cumsum(1) > 0


def up_to_last(mask: Tensor) -> Tensor:
    """True up to the last place in each row at which `mask` [B, T] is."""
    return mask.flip(1).cumsum(1).flip(1) > 0


def from_last_real(values: Tensor, mask: Tensor) -> Tensor:
    """`values` [B, T, *], in which each place of padding repeats the last real one before it."""
    last = (mask * torch.arange(mask.shape[1], device=mask.device)).cummax(1).values
    return values.take_along_dim(last[..., None], 1)
