"""Runs a plain time loop, of any cell and attention, but forms each weight's gradient in one product after it.

Autograd would form it anew at every step, and add it to the last: a pass over all the weights for a few rows.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ...model.decoder import Decoder
from ...model.encoder import Encoder
from ...model.loop_kernels import PLAIN, using
from .matmul import product_dtype

_MIN_WEIGHTS = 2**16  # of a layer for which this pays

Uses = list[tuple[Tensor, Tensor]]  # each call's input, and the gradient of its output


class _AfterAllUses(torch.autograd.Function):
    """Its result is a token that each use takes as an input, so that its backward pass comes after theirs."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, uses: Uses) -> Tensor:
        ctx.uses = uses
        return weight.new_zeros(())

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, _: Tensor) -> Any:
        inputs, d_outputs = (torch.cat([each.flatten(0, -2) for each in side]) for side in zip(*ctx.uses, strict=True))
        ctx.uses.clear()
        return d_outputs.T @ inputs.to(d_outputs.dtype), None


class _Use(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, token: Tensor, uses: Uses) -> Tensor:
        ctx.uses = uses
        ctx.save_for_backward(x, weight, token)
        return x.to(weight.dtype) @ weight.T

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> Any:
        x, weight, token = ctx.saved_tensors
        ctx.uses.append((x, d_output))
        return d_output @ weight, None, token, None


class _DeferredGradients(TorchFunctionMode):
    def __init__(self) -> None:
        self._layers: dict[Tensor, tuple[Tensor, Tensor, Uses]] = {}

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is not functional.linear or len(args) < 3 or args[1].numel() < _MIN_WEIGHTS:
            return function(*args, **kwargs or {})
        x, weight, bias = args
        if weight not in self._layers:
            uses = Uses()
            self._layers[weight] = weight.detach().to(product_dtype(weight)), _AfterAllUses.apply(weight, uses), uses
        product = _Use.apply(x, *self._layers[weight])
        return product if bias is None else product + bias


def _deferring(loop: Callable[..., Any], *arguments: Any) -> Any:
    with using(PLAIN), _DeferredGradients():
        return loop(*arguments)


deferred_scan = partial(_deferring, Encoder.scan)
deferred_decoder_loop = partial(_deferring, Decoder.run)
