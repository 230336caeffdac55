"""One decoder step for a search. The beams of a sentence share its annotations instead of holding copies."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .cells import State
from .decoder import Step
from .tuned_cells import TUNED_CELLS, recurrent_layers
from .tuned_decoder import padding_penalty
from .tuned_encoder import TunedEncoder
from .tuned_precision import Precision, matrix_maker

# The largest table of the target words' projections that is worth building: 128 MB.
_TABLE_ENTRIES = 2**25


class Memory(NamedTuple):
    """The source of each running sentence. Without attention, `annotations` [B, 1, C] is the fixed context."""

    annotations: Tensor  # [B, S, C]
    keys: Tensor  # [B, 1, S, A], doubled
    penalty: Tensor  # [B, 1, S]


def take(step: Step, rows: Tensor) -> Step:
    """The state and context of the given rows."""
    return Step(tuple(part.index_select(0, rows) for part in step.state), step.context.index_select(0, rows))


class TunedStep:
    """Computes what `Decoder.step`, `Decoder.read_out` and the output layer do, over B × K rows."""

    def __init__(self, model: Any, precision: Precision | None) -> None:
        make, config, decoder = matrix_maker(precision), model.config, model.decoder
        self.decoder, self.encoder = decoder, TunedEncoder(model, model.dtype, lay_out=precision is not None)
        self.update_first, width = config.step_order == "update_first", config.embedding_size
        cell, readout = decoder.cell.input, decoder.readout

        # States and contexts are averages of tanh values, so they lie within [−1, 1]. Embeddings do not.
        self.word_inputs = [make(layer.weight[:, :width], layer.bias, False) for layer in (cell, readout)]
        self.tables = None
        if precision and config.vocab_size * (cell.out_features + readout.out_features) <= _TABLE_ENTRIES:
            self.tables = [layer(decoder.embedding.weight) for layer in self.word_inputs]
        self.context_input = make(cell.weight[:, width:], None, True)
        self.cell = TUNED_CELLS[config.cell]([make(u.weight, u.bias, True) for u in recurrent_layers(decoder.cell)])
        self.query = None if decoder.attention is None else make(decoder.attention.query.weight, None, True)
        self.readout = make(readout.weight[:, width:], None, True)
        self.output = make(model.lm_head.weight, model.lm_head.bias, config.readout == "tanh")

    @property
    def dtypes(self) -> set[torch.dtype]:
        """The precisions in which the step multiplies."""
        return {matrix.dtype for matrix in (self.context_input, *self.cell.matrices, self.readout, self.output)}

    def start(self, input_ids: Tensor, mask: Tensor) -> tuple[Memory, Step]:
        source, step = self.encoder(input_ids, mask)
        penalty = padding_penalty(source)[:, None]
        if source.keys is None:
            return Memory(source.summary[:, None], penalty, penalty), step
        return Memory(source.annotations, 2 * source.keys[:, None], penalty), step

    def __call__(self, tokens: Tensor, previous: Step, memory: Memory) -> tuple[Tensor, Step]:
        """Logits [B × K, V] and the new step, from the last tokens [B × K]."""
        if self.tables is None:
            words = self.decoder.embedding.weight.index_select(0, tokens)
            gates, units = (layer(words) for layer in self.word_inputs)
        else:
            gates, units = (table.index_select(0, tokens) for table in self.tables)
        context = previous.context if self.update_first else self._attend(previous.state, memory)
        state, _ = self.cell.step(self.context_input(context, gates), previous.state)
        if self.update_first:
            context = self._attend(state, memory)
        readout = self.decoder.activate(self.readout(torch.cat([state[0], context], 1), units))
        return self.output(readout), Step(state, context)

    def _attend(self, state: State, memory: Memory) -> Tensor:
        sentences = memory.annotations.shape[0]
        if self.query is None:
            return memory.annotations[:, 0].repeat_interleave(state[0].shape[0] // sentences, 0)
        query = self.query(state[0]).view(sentences, -1, 1, memory.keys.shape[-1])
        # tanh by way of σ, as in training
        halves = torch.add(memory.keys, query, alpha=2).sigmoid_() @ self.decoder.attention.energy.weight[0]
        return torch.bmm(torch.add(memory.penalty, halves, alpha=2).softmax(-1), memory.annotations).flatten(0, 1)
