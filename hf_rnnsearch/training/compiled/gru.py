"""The GRU of `model/cells.py`, a step at a time, and the encoder's loop over it.

Tokens lie step by step, as in `Packing`. States have B rows more in front, the first ones, and `starts` has each
step's first row among them. A batch only shrinks, so a step's previous states are the first rows of the step before.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...compiling import compiled
from ..tuned.matrix import product
from .functions import ONE, sigmoid, tanh
from .products import add_product, panels


class Notes(NamedTuple):
    """What the forward pass leaves for the backward pass, which turns the last two into their gradients."""

    states: np.ndarray  # [B + N, H]
    previous: np.ndarray  # [N, H]
    gates: np.ndarray  # [N, 3H]: W x + b, and then the reset gate, the update gate and the proposal
    recurrent: np.ndarray  # [N, 3H]: U s + b

    @classmethod
    def start(cls, first: Tensor, gates: Tensor, bias: Tensor) -> "Notes":
        states = first.new_empty(len(first) + len(gates), first.shape[1])
        states[: len(first)] = first
        parts = states, first.new_empty(len(gates), first.shape[1]), gates.clone(), bias.expand_as(gates).clone()
        return cls(*(part.detach().contiguous().numpy() for part in parts))

    def copied(self) -> "Notes":
        """For a backward pass, which may be run twice."""
        return self._replace(gates=self.gates.copy(), recurrent=self.recurrent.copy())

    def gradients(self, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor]:
        """Of the gates, and of the recurrent layer's weight and bias."""
        _, previous, d_gates, d_recurrent = map(torch.from_numpy, self)
        return d_gates, product(d_recurrent.T, previous, dtype), d_recurrent.sum(0)


def starts_of(sizes: list[int]) -> np.ndarray:
    return np.array([0, *itertools.accumulate(sizes, initial=sizes[0])])


def with_first_rows(d_output: Tensor, rows: int) -> np.ndarray:
    """A gradient [N, *], with zeros for the rows before the first step."""
    return torch.cat([d_output.new_zeros(rows, d_output.shape[1]), d_output]).numpy()


@compiled
def step(notes: Notes, weights: np.ndarray, starts: np.ndarray, t: int) -> None:
    """Step `t`, counted from 1."""
    size, rows, first = notes.states.shape[1], starts[t + 1] - starts[t], starts[t] - starts[1]
    add_product(notes.states[starts[t - 1] : starts[t - 1] + rows], weights, notes.recurrent[first : first + rows])
    for row in range(rows):
        gates, recurrent, kept = notes.gates[first + row], notes.recurrent[first + row], notes.previous[first + row]
        s, new = notes.states[starts[t - 1] + row], notes.states[starts[t] + row]
        update, proposal, s_proposal = gates[size:], gates[2 * size :], recurrent[2 * size :]
        for n in range(2 * size):
            gates[n] = sigmoid(gates[n] + recurrent[n])
        for n in range(size):
            proposal[n] = tanh(proposal[n] + gates[n] * s_proposal[n])
        for n in range(size):
            new[n], kept[n] = proposal[n] + update[n] * (s[n] - proposal[n]), s[n]


@compiled
def step_back(notes: Notes, weights: np.ndarray, starts: np.ndarray, t: int, d_states: np.ndarray) -> None:
    """Add to the gradient of the previous states, and leave the gradients of this step's notes in their place."""
    size, rows, first = notes.states.shape[1], starts[t + 1] - starts[t], starts[t] - starts[1]
    for row in range(rows):
        gates, recurrent, s = notes.gates[first + row], notes.recurrent[first + row], notes.previous[first + row]
        d_s, d_new = d_states[starts[t - 1] + row], d_states[starts[t] + row]
        update, proposal, s_proposal = gates[size:], gates[2 * size :], recurrent[2 * size :]
        for n in range(size):
            d_s[n] += d_new[n] * update[n]
        for n in range(size):
            z, p = update[n], proposal[n]
            d_written = d_new[n] * (ONE - z)
            update[n], proposal[n] = d_written * z * (s[n] - p), d_written * (ONE - p * p)
        for n in range(size):
            r = gates[n]
            gates[n], s_proposal[n] = proposal[n] * s_proposal[n] * r * (ONE - r), proposal[n] * r
        for n in range(2 * size):
            recurrent[n] = gates[n]
    add_product(notes.recurrent[first : first + rows], weights, d_states[starts[t - 1] : starts[t - 1] + rows])


@compiled
def _scan(notes: Notes, weights: np.ndarray, starts: np.ndarray) -> None:
    for t in range(1, len(starts) - 1):
        step(notes, weights, starts, t)


@compiled
def _scan_back(notes: Notes, weights: np.ndarray, starts: np.ndarray, d_states: np.ndarray) -> None:
    for t in range(len(starts) - 2, 0, -1):
        step_back(notes, weights, starts, t, d_states)


class Scan(torch.autograd.Function):
    """One direction of the encoder: gates [N, 3H] to states [N, H]."""

    @staticmethod
    def forward(ctx: Any, gates: Tensor, weight: Tensor, bias: Tensor, sizes: list[int], dtype: torch.dtype) -> Tensor:
        ctx.notes = Notes.start(gates.new_zeros(sizes[0], weight.shape[1]), gates, bias)
        ctx.starts, ctx.weight, ctx.dtype = starts_of(sizes), weight, dtype
        _scan(ctx.notes, panels(weight.T), ctx.starts)
        return torch.from_numpy(ctx.notes.states[sizes[0] :])

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_states: Tensor) -> Any:
        notes = ctx.notes.copied()
        _scan_back(notes, panels(ctx.weight), ctx.starts, with_first_rows(d_states, ctx.starts[1]))
        return *notes.gradients(ctx.dtype), None, None
