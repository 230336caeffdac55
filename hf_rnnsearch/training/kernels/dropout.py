"""Dropout from a worker's own generator, so that a run repeats exactly whichever worker comes first."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_LEVELS = 2**16


def dropout(x: Tensor, rate: float, generator: torch.Generator | None) -> Tensor:
    """Takes four decisions from each 64-bit random number, so the rate is rounded to a multiple of 2⁻¹⁶."""
    dropped = min(round(rate * _LEVELS), _LEVELS - 1)
    bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(2**63), None, generator=generator)
    draws = bits.view(torch.int16)[: x.numel()].view(x.shape)
    # 0 below the threshold and 1 from it on. On a CPU this is several times faster than a comparison.
    kept = draws.float().sub_(dropped - _LEVELS // 2 - 1).clamp_(0, 1)
    return x * kept.mul_(_LEVELS / (_LEVELS - dropped)).to(x.dtype)


class SeededDropout(TorchFunctionMode):
    """Within this, every `nn.Dropout` of a model on a CPU uses `dropout`, a user's new one too."""

    def __init__(self, generator: torch.Generator | None) -> None:
        self.generator = generator

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is functional.dropout and kwargs["training"] and 0 < kwargs["p"] < 1 and not kwargs["inplace"]:
            return dropout(args[0], kwargs["p"], self.generator)
        return function(*args, **kwargs or {})
