"""One step of the GRU and of the LSTM of `model/cells.py`, and its derivative, for the compiled loops."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...compiling import compiled
from ...model.cells import Cell, LSTMCell
from .functions import ONE, sigmoid, tanh
from .matmul import matmul
from .packing import Packing, require_shapes
from .products import add_product


class Activations(NamedTuple):
    """What the forward pass leaves for the backward pass. That turns `gates` and `recurrent` into their gradients."""

    states: np.ndarray  # [B + N, H]
    memories: np.ndarray  # the same for an LSTM, and with no rows for a GRU
    gates: np.ndarray  # [N, 3H or 4H]: W x + b, and then the gates and the candidate
    recurrent: np.ndarray  # as wide: U s + b

    @classmethod
    def start(cls, cell: Cell, first: Tensor, gates: Tensor) -> "Activations":
        size, is_lstm, bias = first.shape[1], isinstance(cell, LSTMCell), cell.recurrent.bias
        width = size * (4 if is_lstm else 3)
        require_shapes((gates, (len(gates), width)), (cell.recurrent.weight, (width, size)))
        states = torch.cat([first, first.new_empty(len(gates), size)])
        memories = torch.zeros_like(states if is_lstm else states[:0])
        recurrent = torch.zeros_like(gates) if bias is None else bias.expand_as(gates).clone()
        return cls(*(part.detach().contiguous().numpy() for part in (states, memories, gates.clone(), recurrent)))

    def copied(self) -> "Activations":
        """For a backward pass, which may be run twice."""
        return self._replace(gates=self.gates.copy(), recurrent=self.recurrent.copy())

    def gradients(self, packing: Packing, dtype: torch.dtype) -> tuple[Tensor, Tensor, Tensor | None]:
        """Of the gates, and of the recurrent layer's weight and bias. An LSTM's has no bias."""
        states, memories, d_gates, d_recurrent = map(torch.from_numpy, self)
        d_weight = matmul(d_recurrent.T, states.index_select(0, packing.previous), dtype)
        return d_gates, d_weight, None if len(memories) else d_recurrent.sum(0)


def with_first_rows(d_output: Tensor, rows: int) -> np.ndarray:
    """A gradient [N, *], with zeros for the rows before the first step."""
    return torch.cat([d_output.new_zeros(rows, d_output.shape[1]), d_output]).numpy()


@compiled
def _gru(gates: np.ndarray, recurrent: np.ndarray, s: np.ndarray, new: np.ndarray) -> None:
    size = len(s)
    update_gate, candidate, s_candidate = gates[size:], gates[2 * size :], recurrent[2 * size :]
    for n in range(2 * size):
        gates[n] = sigmoid(gates[n] + recurrent[n])
    for n in range(size):
        candidate[n] = tanh(candidate[n] + gates[n] * s_candidate[n])
    for n in range(size):
        new[n] = candidate[n] + update_gate[n] * (s[n] - candidate[n])


@compiled
def _gru_back(gates: np.ndarray, recurrent: np.ndarray, s: np.ndarray, d_s: np.ndarray, d_new: np.ndarray) -> None:
    size = len(s)
    update_gate, candidate, s_candidate = gates[size:], gates[2 * size :], recurrent[2 * size :]
    for n in range(size):
        d_s[n] += d_new[n] * update_gate[n]
    for n in range(size):
        z, c = update_gate[n], candidate[n]
        d_written = d_new[n] * (ONE - z)
        update_gate[n], candidate[n] = d_written * z * (s[n] - c), d_written * (ONE - c * c)
    for n in range(size):
        r = gates[n]
        gates[n], s_candidate[n] = candidate[n] * s_candidate[n] * r * (ONE - r), candidate[n] * r
    for n in range(2 * size):
        recurrent[n] = gates[n]


@compiled
def _lstm(gates: np.ndarray, recurrent: np.ndarray, memory: np.ndarray, new: np.ndarray, state: np.ndarray) -> None:
    """`new` gets the next memory."""
    size = len(memory)
    forget_gate, candidate, output_gate = gates[size:], gates[2 * size :], gates[3 * size :]
    for n in range(4 * size):
        gates[n] += recurrent[n]
    for n in range(2 * size):
        gates[n] = sigmoid(gates[n])
    for n in range(size):
        candidate[n], output_gate[n] = tanh(candidate[n]), sigmoid(output_gate[n])
    for n in range(size):
        new[n] = forget_gate[n] * memory[n] + gates[n] * candidate[n]
    for n in range(size):
        state[n] = output_gate[n] * tanh(new[n])


@compiled
def _lstm_back(
    gates: np.ndarray, memory: np.ndarray, new: np.ndarray, d_memory: np.ndarray, d_new: np.ndarray, d_state: np.ndarray
) -> None:
    size = len(memory)
    forget_gate, candidate, output_gate = gates[size:], gates[2 * size :], gates[3 * size :]
    for n in range(size):
        o, squashed = output_gate[n], tanh(new[n])
        d_new[n] += d_state[n] * o * (ONE - squashed * squashed)
        output_gate[n] = d_state[n] * squashed * o * (ONE - o)
    for n in range(size):
        f = forget_gate[n]
        d_memory[n], forget_gate[n] = d_new[n] * f, d_new[n] * memory[n] * f * (ONE - f)
    for n in range(size):
        i, c = gates[n], candidate[n]
        gates[n], candidate[n] = d_new[n] * c * i * (ONE - i), d_new[n] * i * (ONE - c * c)


@compiled
def step(saved: Activations, weights: np.ndarray, starts: np.ndarray, t: int) -> None:
    """Step `t`, counted from 1. `weights` are from `panels`."""
    rows, first, before, now = starts[t + 1] - starts[t], starts[t] - starts[1], starts[t - 1], starts[t]
    add_product(saved.states[before : before + rows], weights, saved.recurrent[first : first + rows])
    for row in range(rows):
        gates, recurrent, state = saved.gates[first + row], saved.recurrent[first + row], saved.states[now + row]
        if len(saved.memories):
            _lstm(gates, recurrent, saved.memories[before + row], saved.memories[now + row], state)
        else:
            _gru(gates, recurrent, saved.states[before + row], state)


@compiled
def step_back(
    saved: Activations, weights: np.ndarray, starts: np.ndarray, t: int, d_states: np.ndarray, d_memories: np.ndarray
) -> None:
    """Add to the gradient of the previous states, and leave this step's gradients in `saved`."""
    rows, first = starts[t + 1] - starts[t], starts[t] - starts[1]
    for row in range(rows):
        before, now = starts[t - 1] + row, starts[t] + row
        gates, recurrent, memories = saved.gates[first + row], saved.recurrent[first + row], saved.memories
        if len(memories):
            _lstm_back(gates, memories[before], memories[now], d_memories[before], d_memories[now], d_states[now])
            for n in range(len(gates)):
                recurrent[n] = gates[n]
        else:
            _gru_back(gates, recurrent, saved.states[before], d_states[before], d_states[now])
    add_product(saved.recurrent[first : first + rows], weights, d_states[starts[t - 1] : starts[t - 1] + rows])
