"""The teacher-forced decoder loop with its derivative written out. The batch shrinks as targets end."""

from typing import Any

import torch
from torch import Tensor

from ...model.decoder import Decoder, Source, Step
from .cells import TUNED_CELLS, Saved, add_to_first_rows, first_rows, recurrent_layers
from .encoder import Packing
from .matrix import Matrix


def padding_penalty(source: Source) -> Tensor:
    """[B, S]: zero on real tokens and −∞ on padding, to be added to the energies."""
    return source.annotations.new_zeros(source.mask.shape).masked_fill_(~source.mask, -torch.inf)


class _FixedContext:
    """Stands in for attention in RNNencdec."""

    def __init__(self, source: Source) -> None:
        self.summary = source.summary
        self.weights: list[Tensor | None] = [source.summary]

    def attend(self, hidden: Tensor) -> Tensor:
        return self.summary[: hidden.shape[0]]

    def alpha(self) -> Tensor:
        return self.summary.new_zeros(0)

    def start_backward(self, d_alpha: Tensor) -> None:
        self.d_summary = torch.zeros_like(self.summary)

    def back(self, step: int, d_context: Tensor, d_hidden: Tensor) -> Tensor:
        add_to_first_rows(self.d_summary, d_context)
        return d_hidden

    def gradients(self) -> list[Tensor | None]:
        return [self.d_summary]


class _Attention:
    """Energies, weights and context for the first rows of a batch.

    The tanh layer [B, S, A] is by far the largest thing in a step. The backward pass computes it again, in one
    buffer, so memory does not grow with T × S × A.

    tanh(x) is 2 σ(2x) − 1, and the softmax ignores the constant. On AMD's processors σ is six times as fast.
    """

    def __init__(self, layers: Any, source: Source, packing: Packing, dtype: torch.dtype) -> None:
        assert source.keys is not None
        self.annotations, self.keys, self.penalty = (
            source.annotations,
            2 * source.keys.detach(),
            padding_penalty(source),
        )
        self.query, self.v = (
            Matrix(layers.query.weight.detach(), None, dtype).lay_out(packing.sizes[0]),
            2 * layers.energy.weight[0].detach(),
        )
        self.weights: list[Tensor | None] = [
            self.annotations,
            source.keys,
            layers.energy.weight,
            layers.query.weight,
            None,
        ]
        self.packing, self.buffer = packing, torch.empty_like(self.keys)
        self.notes: list[Saved] = []

    def text_layer(self, query: Tensor) -> Tensor:
        return torch.add(self.keys[: query.shape[0]], query, alpha=2, out=self.buffer[: query.shape[0]]).sigmoid_()

    def attend(self, hidden: Tensor) -> Tensor:
        rows, query = hidden.shape[0], self.query(hidden)[:, None]
        weights = (self.text_layer(query) @ self.v).add_(self.penalty[:rows]).softmax(-1)
        self.notes.append((hidden, query, weights))
        return torch.bmm(weights[:, None], self.annotations[:rows])[:, 0]

    def alpha(self) -> Tensor:
        return torch.cat([note[2] for note in self.notes])

    def start_backward(self, d_alpha: Tensor) -> None:
        self.d_alpha = d_alpha.split(self.packing.sizes)
        self.d_keys, self.d_v = torch.zeros_like(self.keys), torch.zeros_like(self.v)
        self.d_contexts: list[Tensor] = []

    def back(self, step: int, d_context: Tensor, d_hidden: Tensor) -> Tensor:
        """Add the gradient that reaches the query to `d_hidden`."""
        hidden, query, weights = self.notes[step]
        rows = hidden.shape[0]
        self.d_contexts.append(d_context)
        weighted = (
            torch.bmm(d_context[:, None], self.annotations[:rows].mT)[:, 0].add_(self.d_alpha[step]).mul_(weights)
        )
        d_energies = weighted.addcmul_(weights, weighted.sum(1, keepdim=True), value=-1)
        layer = self.text_layer(query)
        self.d_v.addmv_(layer.flatten(0, 1).T, d_energies.flatten(), alpha=2)
        # The factor v_a is common to all positions and steps, so it is applied after the sums.
        torch.ops.aten.sigmoid_backward.grad_input(2 * d_energies[..., None], layer, grad_input=layer)
        self.d_keys[:rows].add_(layer)
        return self.query.back(hidden, layer.sum(1).mul_(self.v), d_hidden)

    def gradients(self) -> list[Tensor | None]:
        d_annotations = self.packing.padded(self.alpha()).mT @ self.packing.padded(torch.cat(self.d_contexts[::-1]))
        return [d_annotations, self.d_keys.mul_(self.v), self.d_v[None], *self.query.gradients()]


class _Loop:
    """One pass over a batch, forward and then backward."""

    def __init__(self, decoder: Decoder, source: Source, first: Step, packing: Packing, dtype: torch.dtype) -> None:
        config = decoder.config
        self.first, self.sizes, self.update_first = first, packing.sizes, config.step_order == "update_first"
        self.attention = (
            _FixedContext(source)
            if decoder.attention is None
            else _Attention(decoder.attention, source, packing, dtype)
        )
        layers: list[tuple[Tensor, Tensor | None]] = [(decoder.cell.input.weight[:, config.embedding_size :], None)]
        layers += [(layer.weight, layer.bias) for layer in recurrent_layers(decoder.cell)]
        self.matrices = [Matrix(weight.detach(), bias, dtype).lay_out(packing.sizes[0]) for weight, bias in layers]
        self.context_input, self.cell = self.matrices[0], TUNED_CELLS[config.cell](self.matrices[1:])
        # Everything that `backward` returns a gradient for, besides the gates.
        self.weights = [first.state[0], *self.attention.weights, *(part for layer in layers for part in layer)]
        self.notes: list[tuple[Tensor, Saved]] = []

    def forward(self, word_gates: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        state, context = self.first.state, self.first.context
        states, contexts = [], []
        for gates in word_gates.split_with_sizes(self.sizes):
            state = first_rows(state, gates.shape[0])
            context = context[: gates.shape[0]] if self.update_first else self.attention.attend(state[0])
            state, saved = self.cell.step(self.context_input(context, gates), state)
            self.notes.append((context, saved))
            if self.update_first:
                context = self.attention.attend(state[0])
            states.append(state[0])
            contexts.append(context)
        return torch.cat(states), torch.cat(contexts), self.attention.alpha()

    def backward(self, d_states: Tensor, d_contexts: Tensor, d_alpha: Tensor) -> list[Tensor | None]:
        self.attention.start_backward(d_alpha)
        d_state_steps, d_context_steps = d_states.clone().split(self.sizes), d_contexts.clone().split(self.sizes)
        d_gates, d_hidden, d_memory, d_fed = [], None, None, None
        for step, (context, saved) in reversed(list(enumerate(self.notes))):
            d_hidden = add_to_first_rows(d_state_steps[step], d_hidden)
            if self.update_first:
                d_hidden = self.attention.back(step, add_to_first_rows(d_context_steps[step], d_fed), d_hidden)
            d_step, d_hidden, d_memory = self.cell.back(saved, d_hidden, d_memory)
            d_fed = self.context_input.back(context, d_step)
            if not self.update_first:
                d_hidden = self.attention.back(step, d_fed.add_(d_context_steps[step]), d_hidden)
            d_gates.append(d_step)
        d_matrices = [gradient for matrix in self.matrices for gradient in matrix.gradients()]
        return [torch.cat(d_gates[::-1]), d_hidden, *self.attention.gradients(), *d_matrices]


class _Decode(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, loop: _Loop, word_gates: Tensor, *weights: Any) -> tuple[Tensor, Tensor, Tensor]:
        ctx.loop = loop
        return loop.forward(word_gates)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        return None, *ctx.loop.backward(*gradients)


def decode(
    decoder: Decoder, source: Source, first: Step, word_gates: Tensor, packing: Packing, dtype: torch.dtype
) -> tuple[Tensor, Tensor, Tensor]:
    """States [N, H], contexts [N, C] and α [N, S], from each input word's share of the gates, in `packing`'s order."""
    loop = _Loop(decoder, source, first, packing, dtype)
    return _Decode.apply(loop, word_gates, *loop.weights)
