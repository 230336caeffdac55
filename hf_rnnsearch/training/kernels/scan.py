"""The loop of `Encoder.scan` as machine code, which runs without Python's lock."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...compiling import compiled
from ...model.cells import Cell
from .cells import Activations, step, step_back, with_first_rows
from .matmul import product_dtype
from .packing import Packing
from .products import panels


@compiled
def _forward(saved: Activations, weights: np.ndarray, starts: np.ndarray) -> None:
    for t in range(1, len(starts) - 1):
        step(saved, weights, starts, t)


@compiled
def _backward(saved: Activations, weights: np.ndarray, starts: np.ndarray, d_states: np.ndarray) -> None:
    d_memories = np.zeros_like(saved.memories)
    for t in range(len(starts) - 2, 0, -1):
        step_back(saved, weights, starts, t, d_states, d_memories)


class _Scan(torch.autograd.Function):
    """W x + b [N, *] to states [N, H]. The last two inputs are the cell's own, listed for autograd."""

    @staticmethod
    def forward(ctx: Any, cell: Cell, packing: Packing, gates: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        sentences = len(packing.order)
        ctx.saved = Activations.start(cell, gates.new_zeros(sentences, weight.shape[1]), gates)
        ctx.packing, ctx.weight, ctx.dtype = packing, weight, product_dtype(weight)
        _forward(ctx.saved, panels(weight.T, ctx.dtype), packing.starts)
        return torch.from_numpy(ctx.saved.states[sentences:])

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_states: Tensor) -> Any:
        saved, packing = ctx.saved.copied(), ctx.packing
        _backward(saved, panels(ctx.weight, ctx.dtype), packing.starts, with_first_rows(d_states, len(packing.order)))
        return None, None, *saved.gradients(packing, ctx.dtype)


def compiled_scan(encoder: Any, cell: Cell, words: Tensor, mask: Tensor) -> Tensor:
    packing = Packing.of(mask)
    gates = cell.input(packing.pack(words)).float()
    return packing.unpack(_Scan.apply(cell, packing, gates, cell.recurrent.weight, cell.recurrent.bias))
