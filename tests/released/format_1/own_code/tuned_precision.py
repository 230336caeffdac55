"""Weights rearranged once, in oneDNN's own layouts, for a search that will read them many times."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from .tuned_matrix import Matrix

Precision = Literal["fp32", "bf16", "int8"]

# Below this many weights, a call into oneDNN costs more than it saves.
_LARGE = 2**19
# Inputs use seven bits: with eight, the 16-bit sums of processors without VNNI would saturate.
_INPUT_STEPS = 63


def can_pack(device: torch.device) -> bool:
    """Whether oneDNN has kernels for `device`, in fp32 and int8, that beat torch's own product."""
    wide = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and wide and torch.backends.mkldnn.is_available()


class PackedMatrix(Matrix):
    """A matrix in fp32 or bf16."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        self.dtype, self.bias = dtype, None if bias is None else bias.to(dtype)
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.to(dtype).contiguous(), None)

    def __call__(self, x: Tensor, add: Tensor | None = None) -> Tensor:
        result = torch.ops.mkldnn._linear_pointwise(x.to(self.dtype), self.weight, self.bias, "none", [], "").float()
        return result if add is None else result.add_(add)


class Int8Matrix(Matrix):
    """A matrix in int8, with a scale for each row, for inputs within [−1, 1].

    The inputs' scale is fixed, so a sentence's result does not depend on the rest of its batch.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.dtype, self.bias = torch.int8, bias
        self.scales = weight.abs().amax(1).clamp_(min=1e-12) / 127
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.weight = torch.ops.onednn.qlinear_prepack((weight / self.scales[:, None]).round_().to(torch.int8), None)
        self.offset = torch.tensor(_INPUT_STEPS + 1.5)  # the zero point, and a half to round

    def __call__(self, x: Tensor, add: Tensor | None = None) -> Tensor:
        inputs = torch.add(self.offset, x, alpha=_INPUT_STEPS).to(torch.uint8), 1 / _INPUT_STEPS, _INPUT_STEPS + 1
        weights = self.weight, self.scales, self.zeros, self.bias
        result = torch.ops.onednn.qlinear_pointwise.default(*inputs, *weights, 1.0, 0, torch.float32, "none", [], "")
        return result if add is None else result.add_(add)


def matrix_maker(precision: Precision | None) -> Callable[[Tensor, Tensor | None, bool], Matrix]:
    """A function from a weight, its bias and whether its inputs lie within [−1, 1] to the fastest `Matrix`.

    With no precision, the weight is used where it lies, which costs nothing up front.
    """

    def make(weight: Tensor, bias: Tensor | None, bounded: bool) -> Matrix:
        weight, bias = weight.detach(), None if bias is None else bias.detach()
        if precision is None:
            return Matrix(weight, bias, weight.dtype)
        dtype = torch.bfloat16 if precision == "bf16" else weight.dtype
        if not (can_pack(weight.device) and weight.dtype == torch.float32):
            return Matrix(weight, bias, dtype).lay_out()
        if weight.numel() < _LARGE or weight.shape[1] < 256:
            return Matrix(weight, bias, weight.dtype).lay_out()
        if precision == "int8" and bounded:
            return Int8Matrix(weight, bias)
        if precision == "bf16" and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
            return Matrix(weight, bias, dtype).lay_out()
        return PackedMatrix(weight, bias, dtype)

    return make
