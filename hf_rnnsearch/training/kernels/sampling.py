"""The sampled softmax (Jean et al. 2015): a training step computes only some rows of the output layer."""

import numpy as np
import torch
from torch import Tensor


class SampledSoftmax:
    """Draws about `size` tokens, each with a chance that grows as the square root of its count in the targets."""

    def __init__(self, counts: np.ndarray, size: int, device: torch.device) -> None:
        roots = torch.from_numpy(counts + 1.0).sqrt()
        self.chances = (size * roots / roots.sum()).clamp(max=1).to(device, torch.float32)

    def draw(self) -> Tensor:
        """[V]: the chance that each drawn token had, and 0 for the others."""
        return self.chances * (torch.rand_like(self.chances) < self.chances)
