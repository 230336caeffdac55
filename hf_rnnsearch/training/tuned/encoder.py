"""The encoder over real tokens only, with both directions in one time loop."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...model.cells import Cell, State
from ...model.decoder import Source, Step
from .. import compiled
from .cells import TUNED_CELLS, Saved, TunedCell, add_to_first_rows, first_rows, recurrent_layers
from .dropout import dropout
from .matrix import Matrix, product


class Packing(NamedTuple):
    """The N real tokens of a batch, step by step, with the longest sentence first in each step."""

    order: Tensor  # [B] sentences by falling length
    steps: Tensor  # [N] each token's position
    ranks: Tensor  # [N] each token's sentence, as an index into `order`
    sizes: list[int]  # tokens in each step

    @classmethod
    def of(cls, lengths: Tensor) -> "Packing":
        lengths, order = lengths.sort(descending=True, stable=True)
        real = torch.arange(int(lengths[0]), device=lengths.device)[:, None] < lengths
        steps, ranks = real.nonzero(as_tuple=True)
        return cls(order, steps, ranks, real.sum(1).tolist())

    def padded(self, packed: Tensor) -> Tensor:
        """[N, *] as [B, steps, *], with the sentences in `order`."""
        return scatter(packed, self.ranks * len(self.sizes) + self.steps, len(self.order), len(self.sizes))


def scatter(packed: Tensor, places: Tensor, rows: int, columns: int) -> Tensor:
    """Put [N, *] at the flat `places` of a zero tensor [rows, columns, *]."""
    return packed.new_zeros(rows * columns, packed.shape[1]).index_copy_(0, places, packed).view(rows, columns, -1)


def _scan(cell: TunedCell, gates: Tensor, state: State, sizes: list[int], notes: list[Saved]) -> Tensor:
    states = []
    for step_gates in gates.split_with_sizes(sizes, 1):
        state, saved = cell.step(step_gates, first_rows(state, step_gates.shape[1]))
        states.append(state[0])
        notes.append(saved)
    return torch.cat(states, 1)


class _Scan(torch.autograd.Function):
    """Gates [directions, N, *] to states [directions, N, H]. `weights` are those of `cell`, listed for autograd."""

    @staticmethod
    def forward(ctx: Any, cell: TunedCell, state: State, sizes: list[int], gates: Tensor, *weights: Any) -> Tensor:
        ctx.cell, ctx.sizes, ctx.notes = cell, sizes, []
        return _scan(cell, gates, state, sizes, ctx.notes)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_states: Tensor) -> Any:
        d_gates, d_hidden, d_memory = [], None, None
        for d_output, saved in zip(d_states.split_with_sizes(ctx.sizes, 1)[::-1], ctx.notes[::-1], strict=True):
            d_hidden = add_to_first_rows(d_output.clone(), d_hidden)
            d_step, d_hidden, d_memory = ctx.cell.back(saved, d_hidden, d_memory)
            d_gates.append(d_step)
        d_weights = [gradient for matrix in ctx.cell.matrices for gradient in matrix.gradients()]
        return None, None, None, torch.cat(d_gates[::-1], 1), *d_weights


def _states(
    cells: list[Cell], kind: str, gates: list[Tensor], sizes: list[int], dtype: torch.dtype
) -> Sequence[Tensor]:
    weights: list[Tensor | None] = []
    matrices = []
    for layers in zip(*map(recurrent_layers, cells), strict=True):
        weight = torch.stack([layer.weight for layer in layers])
        bias = None if layers[0].bias is None else torch.stack([layer.bias for layer in layers])[:, None]
        weights += [weight, bias]
        matrices.append(Matrix(weight.detach(), bias, dtype).lay_out())
    first = cells[0].start(gates[0].new_zeros(len(cells), sizes[0], cells[0].recurrent.in_features))
    return _Scan.apply(TUNED_CELLS[kind](matrices), first, sizes, torch.stack(gates), *weights).unbind()


def encode(
    model: Any, input_ids: Tensor, mask: Tensor, dtype: torch.dtype, generator: torch.Generator | None
) -> tuple[Source, Step]:
    """What `Encoder` and `Decoder.start` compute: the source, now padded on the right, and step 0."""
    encoder, decoder = model.encoder, model.decoder
    cells: list[Cell] = [cell for cell in encoder.children() if isinstance(cell, Cell)]
    lengths = mask.sum(1)
    packing = Packing.of(lengths)
    rows, width = packing.order[packing.ranks], len(packing.sizes)
    ids = input_ids[mask][(lengths.cumsum(0) - lengths)[rows] + packing.steps]
    words = [dropout(encoder.embedding(ids), encoder.dropout, generator)]
    if len(cells) == 2:
        # Reversing each sentence keeps the packing's shape, so both directions share its steps.
        mirror = torch.searchsorted(packing.steps.contiguous(), lengths[rows] - 1 - packing.steps) + packing.ranks
        words.append(words[0].index_select(0, mirror))

    gates = [product(x, cell.input.weight.T, dtype, cell.input.bias) for x, cell in zip(words, cells, strict=True)]
    if compiled.serves(model):
        from ..compiled.gru import Scan

        layers = (cell.recurrent for cell in cells)
        states: Sequence[Tensor] = [
            Scan.apply(x, layer.weight, layer.bias, packing.sizes, dtype)
            for x, layer in zip(gates, layers, strict=True)
        ]
    else:
        states = _states(cells, model.config.cell, gates, packing.sizes, dtype)
    annotations = states[0] if len(words) == 1 else torch.cat([states[0], states[1].index_select(0, mirror)], 1)
    annotations = dropout(annotations, encoder.dropout, generator)

    places, keys = rows * width + packing.steps, None
    if decoder.attention is not None:
        keys = scatter(product(annotations, decoder.attention.key.weight.T, dtype), places, len(mask), width)
    mask = torch.arange(width, device=mask.device) < lengths[:, None]
    return decoder.start(scatter(annotations, places, len(mask), width), mask, keys)
