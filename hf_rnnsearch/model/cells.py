"""The recurrent function f: three cells with one interface."""

import torch
from torch import Tensor, nn

# (hidden,) for a GRU and (hidden, memory) for an LSTM, each [B, H].
State = tuple[Tensor, ...]


class Cell(nn.Module):
    """Maps an input [B, *] and a state to the next state. `input` is the paper's W, and `recurrent` its U."""

    input: nn.Linear
    recurrent: nn.Linear

    def start(self, hidden: Tensor) -> State:
        """The first state, given its hidden part."""
        return (hidden,)


class GRUCell(Cell):
    """The GRU of `torch.nn.GRU`, which applies the reset gate after the product: r ∘ (U s)."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.input = nn.Linear(input_size, 3 * size)
        self.recurrent = nn.Linear(size, 3 * size)

    def forward(self, x: Tensor, state: State) -> State:
        (s,) = state
        x_reset, x_update, x_candidate = self.input(x).chunk(3, -1)
        s_reset, s_update, s_candidate = self.recurrent(s).chunk(3, -1)
        reset_gate = torch.sigmoid(x_reset + s_reset)
        update_gate = torch.sigmoid(x_update + s_update)
        candidate = torch.tanh(x_candidate + reset_gate * s_candidate)
        return (update_gate * s + (1 - update_gate) * candidate,)


class PaperGRUCell(Cell):
    """The GRU of the paper's appendix A.1.1, which applies the reset gate before the product: U (r ∘ s)."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.input = nn.Linear(input_size, 3 * size)
        self.recurrent = nn.Linear(size, 2 * size, bias=False)
        self.recurrent_proposal = nn.Linear(size, size, bias=False)

    def forward(self, x: Tensor, state: State) -> State:
        (s,) = state
        x_reset, x_update, x_candidate = self.input(x).chunk(3, -1)
        s_reset, s_update = self.recurrent(s).chunk(2, -1)
        reset_gate = torch.sigmoid(x_reset + s_reset)
        update_gate = torch.sigmoid(x_update + s_update)
        candidate = torch.tanh(x_candidate + self.recurrent_proposal(reset_gate * s))
        return ((1 - update_gate) * s + update_gate * candidate,)


class LSTMCell(Cell):
    """The LSTM of `torch.nn.LSTM`, with one bias."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.input = nn.Linear(input_size, 4 * size)
        self.recurrent = nn.Linear(size, 4 * size, bias=False)

    def start(self, hidden: Tensor) -> State:
        return hidden, torch.zeros_like(hidden)

    def forward(self, x: Tensor, state: State) -> State:
        s, memory = state
        input_gate, forget_gate, candidate, output_gate = (self.input(x) + self.recurrent(s)).chunk(4, -1)
        memory = torch.sigmoid(forget_gate) * memory + torch.sigmoid(input_gate) * torch.tanh(candidate)
        return torch.sigmoid(output_gate) * torch.tanh(memory), memory


def unless_padding(real: Tensor, new: State, old: State) -> State:
    """Padding leaves the state as it is. `real` is [B, 1]."""
    return tuple(torch.where(real, after, before) for after, before in zip(new, old, strict=True))


CELLS: dict[str, type[Cell]] = {"gru": GRUCell, "paper_gru": PaperGRUCell, "lstm": LSTMCell}
