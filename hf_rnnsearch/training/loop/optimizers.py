"""The optimisers that the Trainer lacks: the paper's Adadelta, and Muon."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor, nn

from ...hardware import asks_for_fp16
from ..kernels import workers
from ..kernels.matmul import matmul
from ..settings.resolving import LEARNING_RATES

# Muon's step, for each entry of a matrix, as a share of the learning rate. Embeddings want far larger steps.
_MATRIX_STEP = 0.05
_MOMENTUM = 0.9
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315
_ITERATIONS = 4


def orthogonalise(matrix: Tensor) -> Tensor:
    """Keep the singular vectors, and bring all but the smallest singular values near 1.

    Each Newton-Schulz step multiplies x by a polynomial in x xᵀ. The steps are gathered on that smaller, square side,
    and applied to x once.
    """
    tall = matrix.shape[0] > matrix.shape[1]
    x = (matrix.T if tall else matrix).contiguous() / (matrix.norm() + 1e-12)
    first, third, fifth = _NEWTON_SCHULZ
    times = partial(matmul, dtype=x.dtype)
    gram, steps = times(x, x.T), list[Tensor]()
    for _ in range(_ITERATIONS):
        if steps:
            gram = times(times(steps[-1], gram), steps[-1])
        steps.append(times(gram, gram).mul_(fifth).add_(gram, alpha=third))
        steps[-1].diagonal().add_(first)
    x = times(reduce(times, reversed(steps)), x)
    return x.T if tall else x


class Muon(torch.optim.AdamW):
    """AdamW, except that groups marked `orthogonal` step along their orthogonalised momentum (Jordan et al. 2024).

    `torch.optim.Muon` takes only matrices, and multiplies in bf16, which most processors can only emulate.
    """

    block_size = 0  # if above zero, a matrix's shorter side is cut into parts of at most this size

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        groups = self.param_groups
        self.param_groups = [group for group in groups if not group.get("orthogonal")]
        jobs: list[Callable[[], Any]] = [
            partial(_muon_step, weight, self.state[weight], group, self.block_size)
            for group in groups
            for weight in sorted(group["params"], key=lambda weight: -weight.numel() * min(weight.shape))
            if group.get("orthogonal") and weight.grad is not None
        ]
        try:
            workers.each(lambda job: job(), [*jobs[:1], super().step, *jobs[1:]])  # the longest first
        finally:
            self.param_groups = groups


@torch.no_grad()
def _muon_step(weight: Tensor, state: dict[str, Tensor], group: dict[str, Any], block_size: int) -> None:
    assert weight.grad is not None
    if not state:
        state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))  # AdamW loads by `step`
    momentum = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
    weight.mul_(1 - group["lr"] * group["weight_decay"])
    side = int(weight.shape[0] > weight.shape[1])
    parts = math.ceil(weight.shape[side] / block_size) if block_size else 1
    for part, direction in zip(weight.tensor_split(parts, side), momentum.tensor_split(parts, side), strict=True):
        part.sub_(orthogonalise(direction), alpha=group["lr"] * _MATRIX_STEP * max(weight.shape) ** 0.5)


def optimizer_for(model: nn.Module, name: str | None, args: Any, block_size: int = 0) -> torch.optim.Optimizer | None:
    """The optimiser called `name`, or None for one that the Trainer makes itself."""
    if name not in LEARNING_RATES:
        return None
    biases, tables, matrices = (list[Tensor]() for _ in range(3))
    for label, weight in model.to(args.device).named_parameters():
        by_row = "embedding" in label or "lm_head" in label or len(weight) == 1
        (biases if weight.ndim == 1 else tables if by_row else matrices).append(weight)
    groups: list[dict[str, Any]] = [{"params": tables}, {"params": biases, "weight_decay": 0.0}]
    common = {"lr": args.learning_rate, "weight_decay": args.weight_decay}
    if name == "adadelta":
        return torch.optim.Adadelta([*groups, {"params": matrices}], rho=0.95, eps=1e-6, **common)  # appendix B.2
    adam = {"betas": (args.adam_beta1, args.adam_beta2), "eps": args.adam_epsilon}
    # Under fp16, a fused optimiser is left to unscale the gradients itself, which only the AdamW part would do.
    fused = not asks_for_fp16(args.fp16, args.bf16)
    muon = Muon([*groups, {"params": matrices, "orthogonal": True}], fused=fused, **adam, **common)
    muon.block_size = block_size
    return muon
