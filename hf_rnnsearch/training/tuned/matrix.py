"""Matrix products for the tuned paths. Only these run in reduced precision; all else keeps the model's dtype."""

import torch
from torch import Tensor

_HAS_MKL = hasattr(torch.ops.mkl, "_mkl_linear") and torch.backends.mkldnn.is_available()
_PROCESSOR = getattr(torch.cpu, "get_capabilities", dict[str, str])().get("cpu_name", "")
# torch multiplies fp32 with MKL, which uses AVX-512 only on Intel's processors. oneDNN uses it on any.
_PREFERS_ONEDNN = _HAS_MKL and "AMD" in _PROCESSOR and torch.backends.cpu.get_cpu_capability() == "AVX512"
# Multiplications below which a call into oneDNN costs more than it saves.
_ONEDNN_WORK = 2**22


def _suits_onednn(a: Tensor, b: Tensor) -> bool:
    """Its linear layer has no derivative, copies a transposed input, and is very slow on a slice of a matrix."""
    return (
        _PREFERS_ONEDNN
        and a.shape[0] * b.numel() >= _ONEDNN_WORK
        and (a.is_cpu and a.dtype == torch.float32 and a.is_contiguous())
        and (b.ndim == 2 and (b.is_contiguous() or b.T.is_contiguous()))
        and not (torch.is_grad_enabled() and (a.requires_grad or b.requires_grad))
    )


def product(a: Tensor, b: Tensor, dtype: torch.dtype, add: Tensor | None = None) -> Tensor:
    """a @ b + add, multiplied in `dtype` and returned in the dtype of `a`."""
    if a.dtype != dtype or b.dtype != dtype:
        result = (a.to(dtype) @ b.to(dtype)).to(a.dtype)
    elif _suits_onednn(a, b):
        result = torch.ops.mkldnn._linear_pointwise.default(a, b.T, None, "none", [], "")
    elif add is None:
        return a @ b
    else:
        return torch.addmm(add, a, b) if a.ndim == 2 else torch.baddbmm(add, a, b)
    return result if add is None else result.add_(add)


class Matrix:
    """A linear layer inside a time loop: `weight` is [out, in], or [directions, out, in] to run several at once.

    Autograd would form the weight's gradient at every step. `back` only takes notes, and `gradients` then forms it
    in one large product.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        self.weight, self.bias, self.dtype = weight.to(dtype), bias, dtype
        self.transposed = self.weight.mT
        self.packed: tuple[Tensor, int] | None = None
        self.inputs: list[Tensor] = []
        self.output_gradients: list[Tensor] = []

    def lay_out(self, rows: int | None = None) -> "Matrix":
        """Copy the weight into the order that short, wide products read fastest. Most will have `rows` rows."""
        self.weight = self.weight.contiguous()
        if rows and self.weight.is_cpu and self.dtype == torch.float32 and _HAS_MKL and not _PREFERS_ONEDNN:
            self.packed = torch.ops.mkl._mkl_reorder_linear_weight(self.weight, rows), rows
        else:
            self.transposed = self.transposed.contiguous()
        return self

    def __call__(self, x: Tensor, add: Tensor | None = None) -> Tensor:
        """x Wᵀ plus the bias, or plus `add` for a layer without one."""
        if self.packed is not None and x.shape[0] == self.packed[1]:
            result = torch.ops.mkl._mkl_linear.default(x, self.packed[0], self.weight, self.bias, self.packed[1])
            return result if add is None else result.add_(add)
        return product(x, self.transposed, self.dtype, self.bias if add is None else add)

    def back(self, x: Tensor, d_output: Tensor, add: Tensor | None = None) -> Tensor:
        """The gradient of the input `x`, plus `add`."""
        self.inputs.append(x)
        self.output_gradients.append(d_output)
        return product(d_output, self.weight, self.dtype, add)

    def gradients(self) -> tuple[Tensor | None, Tensor | None]:
        """The gradients of the weight and the bias, over every call of `back`."""
        x, d_output = torch.cat(self.inputs, -2), torch.cat(self.output_gradients, -2)
        self.inputs, self.output_gradients = [], []
        d_bias = None if self.bias is None else d_output.sum(-2).view_as(self.bias)
        return product(d_output.mT, x, self.dtype), d_bias
