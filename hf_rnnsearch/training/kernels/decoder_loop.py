"""The loop of `Decoder.run` as machine code, which runs without Python's lock. `Packing` has the order of its rows."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...compiling import compiled
from ...model.decoder import Decoder, Step, Steps
from ...model.padding import up_to_last
from .cells import Activations, step, step_back, with_first_rows
from .functions import ONE, ZERO, softmax, tanh
from .matmul import matmul, product_dtype
from .packing import Packing, require_shapes
from .products import add_product, panels

_PADDING_ENERGY = -1e9


class Attention(NamedTuple):
    """Attention's inputs and what it computes, or the gradients of these."""

    annotations: np.ndarray  # [B, S, C]
    keys: np.ndarray  # [B, S, A]
    v: np.ndarray  # [A], or empty for dot attention
    queries: np.ndarray  # [N, A]
    weights: np.ndarray  # [N, S]
    contexts: np.ndarray  # [B + N, C]


class Loop(NamedTuple):
    """A batch's shape, and the panels of three matrices, laid out for one of the two passes."""

    starts: np.ndarray
    order: np.ndarray  # [B] each row's sentence
    lengths: np.ndarray  # [B] of each sentence's source, up to its last real token
    offsets: np.ndarray  # [B, S] added to the energies, to leave out any padding before that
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
        sentence = loop.order[row]
        keys, annotations = found.keys[sentence], found.annotations[sentence]
        weights = found.weights[first + row, : loop.lengths[sentence]]
        for j in range(len(weights)):
            energy = loop.offsets[sentence, j]
            for n in range(len(v)):
                energy += v[n] * tanh(query[n] + keys[j, n])
            for n in range(len(query) - len(v)):  # dot attention
                energy += query[n] * keys[j, n]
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
        sentence = loop.order[row]
        keys, annotations, d_keys = found.keys[sentence], found.annotations[sentence], d.keys[sentence]
        d_query, d_context, mean = d.queries[first + row], d.contexts[starts[t] + row], ZERO
        for j in range(loop.lengths[sentence]):
            total = d_weights[j]
            for n in range(len(d_context)):
                total += d_context[n] * annotations[j, n]
            d_weights[j] = total
            mean += total * weights[j]
        for j in range(loop.lengths[sentence]):
            d_energy = weights[j] * (d_weights[j] - mean)
            for n in range(len(v)):
                layer[n] = tanh(query[n] + keys[j, n])
                d_v[n] += d_energy * layer[n]
            for n in range(len(v)):
                d_sum = d_energy * v[n] * (ONE - layer[n] * layer[n])
                d_keys[j, n] += d_sum
                d_query[n] += d_sum
            for n in range(len(query) - len(v)):
                d_keys[j, n] += d_energy * query[n]
                d_query[n] += d_energy * keys[j, n]
    add_product(d.queries[first : first + rows], loop.query, d_states[asking : asking + rows])


@compiled
def _forward(loop: Loop, found: Attention, saved: Activations) -> None:
    starts = loop.starts
    for t in range(1, len(starts) - 1):
        rows, first, fed = starts[t + 1] - starts[t], starts[t] - starts[1], starts[t - loop.lag]
        if not loop.lag:
            _attend(loop, found, saved.states, t)
        add_product(found.contexts[fed : fed + rows], loop.context, saved.gates[first : first + rows])
        step(saved, loop.recurrent, starts, t)
        if loop.lag:
            _attend(loop, found, saved.states, t)


@compiled
def _backward(loop: Loop, found: Attention, saved: Activations, d: Attention, d_states: np.ndarray) -> None:
    starts, d_memories = loop.starts, np.zeros_like(saved.memories)
    for t in range(len(starts) - 2, 0, -1):
        rows, first, fed = starts[t + 1] - starts[t], starts[t] - starts[1], starts[t - loop.lag]
        if loop.lag:
            _attend_back(loop, found, d, d_states, t)
        step_back(saved, loop.recurrent, starts, t, d_states, d_memories)
        add_product(saved.gates[first : first + rows], loop.context, d.contexts[fed : fed + rows])
        if not loop.lag:
            _attend_back(loop, found, d, d_states, t)


def _zeros(*shape: int) -> np.ndarray:
    return np.zeros(shape, np.float32)


class _Decode(torch.autograd.Function):
    """To states [N, H], contexts [N, C] and α [N, S]. `inputs` are as `compiled_decoder_loop` lists them."""

    @staticmethod
    def forward(ctx: Any, decoder: Decoder, packing: Packing, mask: Tensor, *inputs: Tensor) -> Any:
        gates, first, annotations, keys, v, *matrices = (each.detach() for each in inputs[:-1])
        (batch, width, size), tokens = annotations.shape, len(gates)
        given = annotations.contiguous().numpy(), keys.contiguous().numpy(), v.contiguous().numpy()
        made = _zeros(tokens, keys.shape[2]), _zeros(tokens, width), _zeros(batch + tokens, size)
        ctx.found, ctx.saved = Attention(*given, *made), Activations.start(decoder.cell, first, gates)
        offsets = torch.zeros(mask.shape).masked_fill_(~mask, _PADDING_ENERGY)
        lag = int(decoder.config.step_order == "update_first")
        ctx.shape = packing.starts, packing.order.numpy(), up_to_last(mask).sum(1).numpy(), offsets.numpy(), lag
        ctx.matrices, ctx.packing, ctx.dtype = matrices, packing, product_dtype(v)
        _forward(Loop(*ctx.shape, *(panels(matrix.T, ctx.dtype) for matrix in matrices)), ctx.found, ctx.saved)
        return tuple(map(torch.from_numpy, (ctx.saved.states[batch:], ctx.found.contexts[batch:], ctx.found.weights)))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_outputs: Tensor, d_contexts: Tensor, d_weights: Tensor) -> Any:
        found, saved, packing, lag = ctx.found, ctx.saved.copied(), ctx.packing, ctx.shape[-1]
        batch = len(packing.order)
        d_states = with_first_rows(d_outputs, batch)
        made = _zeros(0, 0, 0), _zeros(*found.keys.shape), _zeros(len(found.v)), _zeros(*found.queries.shape)
        d = Attention(*made, d_weights.contiguous().numpy().copy(), with_first_rows(d_contexts, batch))
        _backward(Loop(*ctx.shape, *(panels(matrix, ctx.dtype) for matrix in ctx.matrices)), found, saved, d, d_states)

        states, contexts = torch.from_numpy(saved.states), torch.from_numpy(found.contexts)
        queried = states[batch:] if lag else states.index_select(0, packing.previous)
        fed = contexts.index_select(0, packing.previous) if lag else contexts[batch:]
        d_gates, *d_recurrent = saved.gradients(packing, ctx.dtype)
        d_matrices = matmul(torch.from_numpy(d.queries).T, queried, ctx.dtype), matmul(d_gates.T, fed, ctx.dtype)
        weights, d_contexts = (packing.unpack(torch.from_numpy(each)) for each in (found.weights, d.contexts[batch:]))
        d_first, d_keys, d_v = map(torch.from_numpy, (d_states[:batch], d.keys, d.v))
        return None, None, None, d_gates, d_first, weights.mT @ d_contexts, d_keys, d_v, *d_matrices, *d_recurrent


def compiled_decoder_loop(decoder: Any, words: Tensor, first: Step, source: Any, mask: Tensor) -> Steps:
    packing, cell, attention, width = Packing.of(mask), decoder.cell, decoder.attention, words.shape[-1]
    gates = functional.linear(packing.pack(words), cell.input.weight[:, :width], cell.input.bias)
    state = first.state[0][packing.order]
    if decoder.config.attention == "dot":  # whose query is the state itself
        query, v = torch.eye(state.shape[1]), torch.zeros(0)
    else:
        query, v = attention.query.weight, attention.energy.weight[0]
    matrices = query, cell.input.weight[:, width:], cell.recurrent.weight
    require_shapes(
        (source.keys, (len(words), source.mask.shape[1], len(query))),
        (source.annotations, (*source.mask.shape, matrices[1].shape[1])),
        (query, (len(v) or len(query), state.shape[1])),
    )
    inputs = (each.float() for each in (gates, state, source.annotations, source.keys))
    found = _Decode.apply(decoder, packing, source.mask, *inputs, v, *matrices, cell.recurrent.bias)
    states, contexts, weights = map(packing.unpack, found)
    return Steps(states, contexts, weights, None)
