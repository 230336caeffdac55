"""The cells of `cells.py` with their derivatives written out, for time loops that run outside autograd."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...model.cells import Cell, State
from .matrix import Matrix

tanh_backward = torch.ops.aten.tanh_backward.default
sigmoid_backward = torch.ops.aten.sigmoid_backward.default

Saved = tuple[Tensor, ...]


def recurrent_layers(cell: Cell) -> list[nn.Linear]:
    """The layers of `cell` that stay inside the time loop."""
    return [layer for layer in cell.children() if isinstance(layer, nn.Linear) and layer is not cell.input]


def first_rows(state: State, rows: int) -> State:
    """The states of the sentences that are still running. Batches are sorted, so they are the first."""
    return state if state[0].shape[-2] == rows else tuple(part[..., :rows, :] for part in state)


def add_to_first_rows(total: Tensor, part: Tensor | None) -> Tensor:
    """Add the gradient from the next step, which may have fewer rows, to `total` in place."""
    if part is not None:
        total.narrow(-2, 0, part.shape[-2]).add_(part)
    return total


class TunedCell(ABC):
    """A cell whose input product, `gates` = W x + b, has been computed outside."""

    def __init__(self, matrices: Sequence[Matrix]) -> None:
        self.matrices = matrices
        self.recurrent = matrices[0]

    @abstractmethod
    def step(self, gates: Tensor, state: State) -> tuple[State, Saved]:
        """The next state, and what `back` needs."""

    @abstractmethod
    def back(self, saved: Saved, d_hidden: Tensor, d_memory: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
        """The gradients of the gates, and of the previous hidden state and memory."""


class TunedGRU(TunedCell):
    def step(self, gates: Tensor, state: State) -> tuple[State, Saved]:
        (s,) = state
        sizes = [2 * s.shape[-1], s.shape[-1]]
        x_gates, x_proposal = gates.split_with_sizes(sizes, -1)
        s_gates, s_proposal = self.recurrent(s).split_with_sizes(sizes, -1)
        opened = (x_gates + s_gates).sigmoid_()
        reset, update = opened.chunk(2, -1)
        proposal = torch.addcmul(x_proposal, reset, s_proposal).tanh_()
        return (torch.lerp(proposal, s, update),), (s, opened, reset, update, s_proposal, proposal)

    def back(self, saved: Saved, d_hidden: Tensor, d_memory: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
        s, opened, reset, update, s_proposal, proposal = saved
        d_kept = d_hidden * update
        d_proposal = tanh_backward(d_hidden - d_kept, proposal)
        d_opened = sigmoid_backward(torch.cat([d_proposal * s_proposal, (s - proposal).mul_(d_hidden)], -1), opened)
        d_s = self.recurrent.back(s, torch.cat([d_opened, d_proposal * reset], -1), d_kept)
        return torch.cat([d_opened, d_proposal], -1), d_s, None


class TunedPaperGRU(TunedCell):
    def step(self, gates: Tensor, state: State) -> tuple[State, Saved]:
        (s,) = state
        x_gates, x_proposal = gates.split_with_sizes([2 * s.shape[-1], s.shape[-1]], -1)
        opened = self.recurrent(s, x_gates).sigmoid_()
        reset, update = opened.chunk(2, -1)
        s_reset = reset * s
        proposal = self.matrices[1](s_reset, x_proposal).tanh_()
        return (torch.lerp(s, proposal, update),), (s, opened, reset, update, s_reset, proposal)

    def back(self, saved: Saved, d_hidden: Tensor, d_memory: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
        s, opened, reset, update, s_reset, proposal = saved
        d_written = d_hidden * update
        d_proposal = tanh_backward(d_written, proposal)
        d_s_reset = self.matrices[1].back(s_reset, d_proposal)
        d_opened = sigmoid_backward(torch.cat([d_s_reset * s, (proposal - s).mul_(d_hidden)], -1), opened)
        d_s = self.recurrent.back(s, d_opened, (d_hidden - d_written).addcmul_(d_s_reset, reset))
        return torch.cat([d_opened, d_proposal], -1), d_s, None


class TunedLSTM(TunedCell):
    def step(self, gates: Tensor, state: State) -> tuple[State, Saved]:
        s, memory = state
        gates = self.recurrent(s, gates)
        proposal = gates.chunk(4, -1)[2].tanh()
        write, keep, _, show = gates.sigmoid_().chunk(4, -1)
        new_memory = (keep * memory).addcmul_(write, proposal)
        squashed = new_memory.tanh()
        return (show * squashed, new_memory), (s, memory, write, keep, proposal, show, squashed)

    def back(self, saved: Saved, d_hidden: Tensor, d_memory: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
        s, memory, write, keep, proposal, show, squashed = saved
        d_new = add_to_first_rows(tanh_backward(d_hidden * show, squashed), d_memory)
        parts = [
            sigmoid_backward(d_new * proposal, write),
            sigmoid_backward(d_new * memory, keep),
            tanh_backward(d_new * write, proposal),
            sigmoid_backward(d_hidden * squashed, show),
        ]
        d_gates = torch.cat(parts, -1)
        return d_gates, self.recurrent.back(s, d_gates), d_new * keep


TUNED_CELLS: dict[str, type[TunedCell]] = {"gru": TunedGRU, "paper_gru": TunedPaperGRU, "lstm": TunedLSTM}
