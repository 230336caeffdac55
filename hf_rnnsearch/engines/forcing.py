"""Runs the model over outputs that are already known."""

from typing import Any

import torch
from torch import Tensor

from ..model.decoder import Source, Step
from .ensemble import Ensemble


def force(model: Any, input_ids: Tensor, labels: Tensor) -> tuple[Source, Tensor, list[Step]]:
    """Teacher forcing, short of the readout: the source, the input words [B, T, E], and the steps from 0 to T."""
    encoded, decoder = model.encoder(input_ids), model.decoder
    source, first = decoder.start(encoded.last_hidden_state, encoded.mask)
    words = decoder.embedding(model.prepare_decoder_input_ids_from_labels(labels))
    return source, words, [first, *decoder.run(words, first, source)]


@torch.no_grad()
def attention(model: Any, input_ids: Tensor, labels: Tensor) -> Tensor:
    """α [B, T, S] under teacher forcing, without the cost of the output layer."""
    if isinstance(model, Ensemble):
        members = (member for member in model.members if member.decoder.attention)
        return torch.stack([attention(member, input_ids, labels) for member in members]).mean(0)
    encoded, decoder = model.encoder(input_ids), model.decoder
    source, step = decoder.start(encoded.last_hidden_state, encoded.mask)
    # No step is kept: small tensors that outlive each step's large one would pin its memory.
    weights = source.annotations.new_empty(*labels.shape, input_ids.shape[1])
    for index, word in enumerate(decoder.embedding(model.prepare_decoder_input_ids_from_labels(labels)).unbind(1)):
        step = decoder.step(word, step, source)
        weights[:, index] = step.weights
    return weights
