"""Dropout that takes four decisions from each 64-bit random number."""

import torch
from torch import Tensor, nn

_LEVELS = 2**16


def dropout(x: Tensor, layer: nn.Dropout, generator: torch.Generator | None = None) -> Tensor:
    """As `layer(x)`, with the rate rounded to a multiple of 2⁻¹⁶."""
    if not layer.training or not layer.p:
        return x
    dropped = min(round(layer.p * _LEVELS), _LEVELS - 1)
    bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64, device=x.device)
    bits.random_(-(2**63), None, generator=generator)
    draws = bits.view(torch.int16)[: x.numel()].view(x.shape)
    # 0 below the threshold and 1 from it on. On a CPU this is several times faster than a comparison.
    kept = draws.float().sub_(dropped - _LEVELS // 2 - 1).clamp_(0, 1).to(x.dtype)
    return x * kept.mul_(_LEVELS / (_LEVELS - dropped))
