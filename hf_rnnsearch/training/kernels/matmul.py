"""The large matrix products of the kernels and the optimiser."""

import torch
from torch import Tensor

_HAS_MKL = hasattr(torch.ops.mkl, "_mkl_linear") and torch.backends.mkldnn.is_available()
_PROCESSOR = getattr(torch.cpu, "get_capabilities", dict[str, str])().get("cpu_name", "")
# torch multiplies fp32 with MKL, which uses AVX-512 only on Intel's processors. oneDNN uses it on any.
_PREFERS_ONEDNN = _HAS_MKL and "AMD" in _PROCESSOR and torch.backends.cpu.get_cpu_capability() == "AVX512"
# Multiplications below which a call into oneDNN costs more than it saves.
_ONEDNN_WORK = 2**22


def _suits_onednn(a: Tensor, b: Tensor) -> bool:
    """Its linear layer copies a transposed input, and is very slow on a slice of a matrix."""
    return (
        _PREFERS_ONEDNN
        and a.shape[0] * b.numel() >= _ONEDNN_WORK
        and (a.is_cpu and a.dtype == torch.float32 and a.is_contiguous())
        and (b.ndim == 2 and (b.is_contiguous() or b.T.is_contiguous()))
    )


def product_dtype(weight: Tensor) -> torch.dtype:
    """The precision in which autocast, if it is on, multiplies by this weight."""
    autocast = torch.is_autocast_enabled(weight.device.type) and weight.dtype == torch.float32
    return torch.get_autocast_dtype(weight.device.type) if autocast else weight.dtype


def matmul(a: Tensor, b: Tensor, dtype: torch.dtype) -> Tensor:
    """a @ b, multiplied in `dtype` and returned in the dtype of `a`. It has no derivative."""
    if a.dtype != dtype or b.dtype != dtype:
        return (a.to(dtype) @ b.to(dtype)).to(a.dtype)
    if _suits_onednn(a, b):
        return torch.ops.mkldnn._linear_pointwise.default(a, b.T, None, "none", [], "")
    return a @ b
