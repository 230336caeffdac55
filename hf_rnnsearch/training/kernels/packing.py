"""A padded batch as its real tokens alone, in the order in which a time loop reads them."""

import itertools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...fast_paths import Unsupported


class Packing(NamedTuple):
    """The N real tokens lie step by step, with the longest sentence first in each step. So a batch only shrinks.

    A loop's states have B more rows in front, those before the first step.
    """

    shape: torch.Size  # B, and the padded length
    order: Tensor  # [B] the sentences by falling length
    places: Tensor  # [N] each token's place in the flattened batch
    previous: Tensor  # [N] the row of the state before each token
    starts: np.ndarray  # each step's first row among the states, and then their number

    @classmethod
    def of(cls, mask: Tensor) -> "Packing":
        """`mask` is true on the real tokens. A sentence with none is given one."""
        lengths, order = mask.sum(1).clamp(min=1).sort(descending=True, stable=True)
        running = torch.arange(int(lengths[0]))[:, None] < lengths
        steps, ranks = running.nonzero(as_tuple=True)
        rows, real_first = order[ranks], mask.argsort(dim=1, descending=True, stable=True)
        starts = np.array([0, *itertools.accumulate(running.sum(1).tolist(), initial=len(mask))])
        places = rows * mask.shape[1] + real_first[rows, steps]
        return cls(mask.shape, order, places, torch.from_numpy(starts)[steps] + ranks, starts)

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.places)

    def unpack(self, packed: Tensor) -> Tensor:
        """With zeros for padding."""
        padded = packed.new_zeros(self.shape.numel(), packed.shape[1])
        return padded.index_copy_(0, self.places, packed).unflatten(0, self.shape)


def require_shapes(*expected: tuple[Tensor, tuple[int, ...]]) -> None:
    """A compiled loop checks no index, so a layer of another size would have it write outside its arrays."""
    for tensor, shape in expected:
        if tensor.shape != shape:
            raise Unsupported(f"it expects the shape {shape}, and got {tuple(tensor.shape)}")
