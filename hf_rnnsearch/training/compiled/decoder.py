"""The teacher-forced decoder loop, with additive attention and a GRU. `gru.py` has the order of the rows."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...compiling import compiled
from ...model.decoder import Decoder, Source, Step
from ..tuned.matrix import product
from . import gru
from .functions import ONE, ZERO, softmax, tanh
from .products import add_product, panels


class Attention(NamedTuple):
    """Attention's inputs and what it computes, or the gradients of these."""

    annotations: np.ndarray  # [B, S, C]
    keys: np.ndarray  # [B, S, A]
    v: np.ndarray  # [A]
    queries: np.ndarray  # [N, A]
    weights: np.ndarray  # [N, S]
    contexts: np.ndarray  # [B + N, C]


class Loop(NamedTuple):
    """A batch's shape, and the panels of three matrices, laid out for one of the two passes."""

    starts: np.ndarray
    lengths: np.ndarray  # [B], of the sources
    lag: int  # 1 under `update_first`, where the state takes the context of the step before, and else 0
    query: np.ndarray
    context: np.ndarray
    recurrent: np.ndarray


@compiled
def _attend(loop: Loop, found: Attention, states: np.ndarray, t: int) -> None:
    starts, v = loop.starts, found.v
    rows, first, asking = starts[t + 1] - starts[t], starts[t] - starts[1], starts[t - 1 + loop.lag]
    add_product(states[asking : asking + rows], loop.query, found.queries[first : first + rows])
    for row in range(rows):
        query, context = found.queries[first + row], found.contexts[starts[t] + row]
        weights, keys, annotations = (
            found.weights[first + row, : loop.lengths[row]],
            found.keys[row],
            found.annotations[row],
        )
        for j in range(len(weights)):
            energy = ZERO
            for n in range(len(v)):
                energy += v[n] * tanh(query[n] + keys[j, n])
            weights[j] = energy
        softmax(weights)
        for j in range(len(weights)):
            weight = weights[j]
            for n in range(len(context)):
                context[n] += weight * annotations[j, n]


@compiled
def _attend_back(loop: Loop, found: Attention, d: Attention, d_states: np.ndarray, t: int) -> None:
    """The tanh layer is computed again instead of stored. `d.annotations` is left for one product after the loop."""
    starts, v, d_v = loop.starts, found.v, d.v
    rows, first, asking = starts[t + 1] - starts[t], starts[t] - starts[1], starts[t - 1 + loop.lag]
    layer = np.empty(len(v), np.float32)
    for row in range(rows):
        query, weights, d_weights = found.queries[first + row], found.weights[first + row], d.weights[first + row]
        keys, annotations, d_keys = found.keys[row], found.annotations[row], d.keys[row]
        d_query, d_context, mean = d.queries[first + row], d.contexts[starts[t] + row], ZERO
        for j in range(loop.lengths[row]):
            total = d_weights[j]
            for n in range(len(d_context)):
                total += d_context[n] * annotations[j, n]
            d_weights[j] = total
            mean += total * weights[j]
        for j in range(loop.lengths[row]):
            d_energy = weights[j] * (d_weights[j] - mean)
            for n in range(len(v)):
                layer[n] = tanh(query[n] + keys[j, n])
                d_v[n] += d_energy * layer[n]
            for n in range(len(v)):
                d_sum = d_energy * v[n] * (ONE - layer[n] * layer[n])
                d_keys[j, n] += d_sum
                d_query[n] += d_sum
    add_product(d.queries[first : first + rows], loop.query, d_states[asking : asking + rows])


@compiled
def _forward(loop: Loop, found: Attention, notes: gru.Notes) -> None:
    starts = loop.starts
    for t in range(1, len(starts) - 1):
        rows, first, fed = starts[t + 1] - starts[t], starts[t] - starts[1], starts[t - loop.lag]
        if not loop.lag:
            _attend(loop, found, notes.states, t)
        add_product(found.contexts[fed : fed + rows], loop.context, notes.gates[first : first + rows])
        gru.step(notes, loop.recurrent, starts, t)
        if loop.lag:
            _attend(loop, found, notes.states, t)


@compiled
def _backward(loop: Loop, found: Attention, notes: gru.Notes, d: Attention, d_states: np.ndarray) -> None:
    starts = loop.starts
    for t in range(len(starts) - 2, 0, -1):
        rows, first, fed = starts[t + 1] - starts[t], starts[t] - starts[1], starts[t - loop.lag]
        if loop.lag:
            _attend_back(loop, found, d, d_states, t)
        gru.step_back(notes, loop.recurrent, starts, t, d_states)
        add_product(notes.gates[first : first + rows], loop.context, d.contexts[fed : fed + rows])
        if not loop.lag:
            _attend_back(loop, found, d, d_states, t)


def _zeros(*shape: int) -> np.ndarray:
    return np.zeros(shape, np.float32)


class _Decode(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, packing: Any, lengths: Tensor, lag: int, dtype: torch.dtype, *inputs: Tensor) -> Any:
        gates, first, annotations, keys, v, *matrices, bias = (each.detach() for each in inputs)
        (batch, width, size), tokens = annotations.shape, len(gates)
        given = annotations.contiguous().numpy(), keys.contiguous().numpy(), v.contiguous().numpy()
        made = _zeros(tokens, len(v)), _zeros(tokens, width), _zeros(batch + tokens, size)
        ctx.found, ctx.notes = Attention(*given, *made), gru.Notes.start(first, gates, bias)
        ctx.shape = gru.starts_of(packing.sizes), lengths.numpy(), lag
        ctx.matrices, ctx.packing, ctx.dtype = matrices, packing, dtype
        _forward(Loop(*ctx.shape, *(panels(matrix.T) for matrix in matrices)), ctx.found, ctx.notes)
        return tuple(map(torch.from_numpy, (ctx.notes.states[batch:], ctx.found.contexts[batch:], ctx.found.weights)))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_outputs: Tensor, d_contexts: Tensor, d_weights: Tensor) -> Any:
        found, notes, packing, (starts, _, lag) = ctx.found, ctx.notes.copied(), ctx.packing, ctx.shape
        batch, d_states = starts[1], gru.with_first_rows(d_outputs, starts[1])
        given = d_weights.contiguous().numpy().copy(), gru.with_first_rows(d_contexts, batch)
        d = Attention(
            _zeros(0, 0, 0), _zeros(*found.keys.shape), _zeros(len(found.v)), _zeros(*found.queries.shape), *given
        )
        _backward(Loop(*ctx.shape, *map(panels, ctx.matrices)), found, notes, d, d_states)

        def of_step(values: np.ndarray, shift: int) -> Tensor:
            """Each token's row of `values`, in its own step if `shift` is 1, and in the one before if it is 0."""
            return torch.from_numpy(values).index_select(
                0, torch.from_numpy(starts)[packing.steps + shift] + packing.ranks
            )

        d_gates, d_recurrent, d_bias = notes.gradients(ctx.dtype)
        d_query = product(torch.from_numpy(d.queries).T, of_step(notes.states, lag), ctx.dtype)
        d_context = product(d_gates.T, of_step(found.contexts, 1 - lag), ctx.dtype)
        weights, d_contexts = (packing.padded(torch.from_numpy(each)) for each in (found.weights, d.contexts[batch:]))
        d_first, d_keys, d_v = map(torch.from_numpy, (d_states[:batch], d.keys, d.v))
        return (
            *[None] * 4,
            d_gates,
            d_first,
            weights.mT @ d_contexts,
            d_keys,
            d_v,
            d_query,
            d_context,
            d_recurrent,
            d_bias,
        )


def decode(
    decoder: Decoder, source: Source, first: Step, word_gates: Tensor, packing: Any, dtype: torch.dtype
) -> tuple[Tensor, Tensor, Tensor]:
    """As `tuned.decoder.decode`."""
    config, attention, cell = decoder.config, decoder.attention, decoder.cell
    assert attention is not None
    options = packing, source.mask.sum(1), int(config.step_order == "update_first"), dtype
    inputs = word_gates, first.state[0], source.annotations, source.keys, attention.energy.weight[0]
    matrices = attention.query.weight, cell.input.weight[:, config.embedding_size :], cell.recurrent.weight
    return _Decode.apply(*options, *inputs, *matrices, cell.recurrent.bias)
