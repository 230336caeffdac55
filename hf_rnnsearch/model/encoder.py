"""Stage 1: the annotations (the paper's section 3.2)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from .cells import CELLS, Cell, unless_padding
from .configuration_rnnsearch import RNNSearchConfig
from .loop_kernels import kernels
from .padding import source_mask


@dataclass
class EncoderOutput(BaseModelOutput):
    """`last_hidden_state` holds the annotations [B, S, C], and `mask` [B, S] is true on real tokens."""

    mask: Tensor | None = None


class EncoderLayer(nn.Module):
    """The cells of a layer above the first."""

    def __init__(self, config: RNNSearchConfig) -> None:
        super().__init__()
        sizes = config.annotation_size, config.encoder_hidden_size
        self.forward_cell = CELLS[config.cell](*sizes)
        self.backward_cell = CELLS[config.cell](*sizes) if config.bidirectional else None


class Encoder(nn.Module):
    """Two independent RNNs over one source embedding."""

    main_input_name = "input_ids"

    def __init__(self, config: RNNSearchConfig) -> None:
        super().__init__()
        self.config = config
        sizes = config.embedding_size, config.encoder_hidden_size
        self.embedding = nn.Embedding(config.source_vocab_size, config.embedding_size)
        self.forward_cell = CELLS[config.cell](*sizes)
        self.backward_cell = CELLS[config.cell](*sizes) if config.bidirectional else None
        self.layers = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers - 1))
        self.dropout = nn.Dropout(config.dropout)

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        inputs_embeds: Tensor | None = None,
        output_hidden_states: bool | None = None,
        output_attentions: bool | None = None,
        return_dict: bool | None = None,
    ) -> EncoderOutput:
        """Annotate a batch. The last two arguments, which `generate()` passes to every encoder, have no effect."""
        if input_ids is not None and inputs_embeds is None:
            words = self.embedding(input_ids)
        elif inputs_embeds is not None and input_ids is None:
            words, input_ids = inputs_embeds, inputs_embeds.new_full(inputs_embeds.shape[:2], -1)
        else:
            raise ValueError("Give exactly one of input_ids and inputs_embeds.")
        mask = source_mask(input_ids, attention_mask, self.config.pad_token_id)
        words = self.dropout(words)

        # 1. Annotations: h_j = [forward h_j ; backward h_j]
        annotations = self._annotate(self, words, mask)
        for below, layer in enumerate(self.layers, 1):
            # The residual sum is divided by its number of terms, so that it stays within ±1 as int8 needs.
            annotations = (below * annotations + self._annotate(layer, self.dropout(annotations), mask)) / (below + 1)

        annotations = self.dropout(annotations * mask[..., None])  # padding is annotated with zeros
        hidden_states = (words, annotations) if output_hidden_states else None
        return EncoderOutput(last_hidden_state=annotations, hidden_states=hidden_states, mask=mask)

    def _annotate(self, layer: Any, inputs: Tensor, mask: Tensor) -> Tensor:
        states = self.scan(layer.forward_cell, inputs, mask)
        if layer.backward_cell is None:
            return states
        return torch.cat([states, self.scan(layer.backward_cell, inputs.flip(1), mask.flip(1)).flip(1)], -1)

    def scan(self, cell: Cell, words: Tensor, mask: Tensor) -> Tensor:
        """The states [B, S, H] of `cell`, run left to right from zeros. Those at padding have no meaning."""
        if kernel := kernels().scan:
            return kernel(self, cell, words, mask)
        state = cell.start(words.new_zeros(words.shape[0], self.config.encoder_hidden_size))
        states = []
        for word, real in zip(words.unbind(1), mask[..., None].unbind(1), strict=True):
            state = unless_padding(real, cell(word, state), state)
            states.append(state[0])
        return torch.stack(states, 1)
