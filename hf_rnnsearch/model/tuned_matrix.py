"""Matrix products for the tuned paths. Only these run in reduced precision; all else keeps the model's dtype."""

import torch
from torch import Tensor


def product(a: Tensor, b: Tensor, dtype: torch.dtype, add: Tensor | None = None) -> Tensor:
    """a @ b + add, multiplied in `dtype` and returned in the dtype of `a`."""
    if a.dtype == b.dtype == dtype and add is not None:
        return torch.addmm(add, a, b) if a.ndim == 2 else torch.baddbmm(add, a, b)
    result = (a.to(dtype) @ b.to(dtype)).to(a.dtype)
    return result if add is None else result + add


class Matrix:
    """A linear layer inside a time loop: `weight` is [out, in], or [directions, out, in] to run several at once.

    Autograd would form the weight's gradient at every step. `back` only takes notes, and `gradients` then forms it
    in one large product.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        self.weight, self.bias, self.dtype = weight.to(dtype), bias, dtype
        self.transposed = self.weight.mT
        self.inputs: list[Tensor] = []
        self.output_gradients: list[Tensor] = []

    def lay_out(self) -> "Matrix":
        """Copy the weight into the order in which short, wide products read it fastest."""
        self.transposed = self.transposed.contiguous()
        return self

    def __call__(self, x: Tensor, add: Tensor | None = None) -> Tensor:
        """x Wᵀ plus the bias, or plus `add` for a layer without one."""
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
