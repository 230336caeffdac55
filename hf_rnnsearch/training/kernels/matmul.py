"""The large matrix products of the kernels and the optimiser."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_HAS_MKL = hasattr(torch.ops.mkl, "_mkl_linear") and torch.backends.mkldnn.is_available()
_PROCESSOR = getattr(torch.cpu, "get_capabilities", dict[str, str])().get("cpu_name", "")
# torch multiplies fp32 with MKL, which uses AVX-512 only on Intel's processors. oneDNN uses it on any.
_PREFERS_ONEDNN = _HAS_MKL and "AMD" in _PROCESSOR and torch.backends.cpu.get_cpu_capability() == "AVX512"
# Multiplications below which a call into oneDNN costs more than it saves.
_ONEDNN_WORK = 2**22
GAINS_FROM_INT16 = torch.backends.cpu.get_cpu_capability() == "AVX2"  # with AVX-512, fp32 is as fast

_in_int16 = ContextVar("in_int16", default=False)


def _suits_onednn(a: Tensor, b: Tensor) -> bool:
    """Its linear layer copies a transposed input, and is very slow on a slice of a matrix."""
    return (
        _PREFERS_ONEDNN
        and a.shape[0] * b.numel() >= _ONEDNN_WORK
        and (a.is_cpu and a.dtype == torch.float32 and a.is_contiguous())
        and (b.ndim == 2 and (b.is_contiguous() or b.T.is_contiguous()))
    )


def product_dtype(weight: Tensor) -> torch.dtype:
    """The precision in which autocast or `rounding_to_int16`, if one is on, multiplies by this weight."""
    if _in_int16.get():
        return torch.int16
    autocast = torch.is_autocast_enabled(weight.device.type) and weight.dtype == torch.float32
    return torch.get_autocast_dtype(weight.device.type) if autocast else weight.dtype


def matmul(a: Tensor, b: Tensor, dtype: torch.dtype) -> Tensor:
    """a @ b, multiplied in `dtype` and returned in the dtype of `a`. It has no derivative."""
    if dtype == torch.int16:
        from .int16 import product  # Numba is slow to import

        return product(a, b)
    if a.dtype != dtype or b.dtype != dtype:
        return (a.to(dtype) @ b.to(dtype)).to(a.dtype)
    if _suits_onednn(a, b):
        return torch.ops.mkldnn._linear_pointwise.default(a, b.T, None, "none", [], "")
    return a @ b


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return matmul(x, weight.T, torch.int16)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_output: Tensor) -> Any:
        x, weight = ctx.saved_tensors
        return matmul(d_output, weight, torch.int16), matmul(d_output.T, x, torch.int16)


class _RoundedLayers(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is not functional.linear or kwargs or args[1].ndim != 2:
            return func(*args, **kwargs or {})
        x, weight, bias = args[0], args[1], args[2] if len(args) > 2 else None
        output = _Linear.apply(x.reshape(-1, x.shape[-1]), weight).view(*x.shape[:-1], len(weight))
        return output if bias is None else output + bias


@contextmanager
def rounding_to_int16() -> Iterator[None]:
    """Within this, the compiled kernels and the linear layers multiply as `int16.py` does. It is like autocast."""
    before = _in_int16.set(True)
    try:
        with _RoundedLayers():
            yield
    finally:
        _in_int16.reset(before)
