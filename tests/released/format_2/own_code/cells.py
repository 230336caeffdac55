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
        x_reset, x_update, x_proposal = self.input(x).chunk(3, -1)
        s_reset, s_update, s_proposal = self.recurrent(s).chunk(3, -1)
        reset = torch.sigmoid(x_reset + s_reset)
        update = torch.sigmoid(x_update + s_update)
        proposal = torch.tanh(x_proposal + reset * s_proposal)
        return (update * s + (1 - update) * proposal,)


class PaperGRUCell(Cell):
    """The GRU of the paper's appendix A.1.1, which applies the reset gate before the product: U (r ∘ s)."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.input = nn.Linear(input_size, 3 * size)
        self.recurrent = nn.Linear(size, 2 * size, bias=False)
        self.recurrent_proposal = nn.Linear(size, size, bias=False)

    def forward(self, x: Tensor, state: State) -> State:
        (s,) = state
        x_reset, x_update, x_proposal = self.input(x).chunk(3, -1)
        s_reset, s_update = self.recurrent(s).chunk(2, -1)
        reset = torch.sigmoid(x_reset + s_reset)
        update = torch.sigmoid(x_update + s_update)
        proposal = torch.tanh(x_proposal + self.recurrent_proposal(reset * s))
        return ((1 - update) * s + update * proposal,)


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
        write, keep, proposal, show = (self.input(x) + self.recurrent(s)).chunk(4, -1)
        memory = torch.sigmoid(keep) * memory + torch.sigmoid(write) * torch.tanh(proposal)
        return torch.sigmoid(show) * torch.tanh(memory), memory


CELLS: dict[str, type[Cell]] = {"gru": GRUCell, "paper_gru": PaperGRUCell, "lstm": LSTMCell}
