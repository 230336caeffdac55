"""Runs the model over outputs that are already known."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from ..model.generation import CACHE_NAME, DecoderCache
from .ensemble import Ensemble


def force(model: Any, input_ids: Tensor, labels: Tensor) -> Iterator[tuple[DecoderCache, Tensor | None]]:
    """Teacher forcing, a step at a time: the decoder before the first, and then after each with its logits [B, V]."""
    cache = model.start(model.encoder(input_ids))
    yield cache, None
    for ids in model.prepare_decoder_input_ids_from_labels(labels).split(1, 1):
        output = model(decoder_input_ids=ids, cache=cache, use_cache=True, return_dict=True)
        yield (cache := output[CACHE_NAME]), output.logits[:, 0]


@torch.no_grad()
def attention(model: Any, input_ids: Tensor, labels: Tensor) -> Tensor:
    """α [B, T, S] under teacher forcing, without the cost of the output layer."""
    if isinstance(model, Ensemble):
        members = (member for member in model.members if member.decoder.attention)
        return torch.stack([attention(member, input_ids, labels) for member in members]).mean(0)
    cache, decoder = model.start(model.encoder(input_ids)), model.decoder
    source, step = cache.source, cache.step
    # No step is kept: small tensors that outlive each step's large one would pin its memory.
    weights = source.annotations.new_empty(*labels.shape, input_ids.shape[1])
    for index, word in enumerate(decoder.embedding(model.prepare_decoder_input_ids_from_labels(labels)).unbind(1)):
        step = decoder.step(word, step, source)
        weights[:, index] = step.weights
    return weights
