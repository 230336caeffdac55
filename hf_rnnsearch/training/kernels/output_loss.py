"""The output layer, the softmax and the loss in one, so that a batch's logits are never all in memory."""

from typing import Any

import torch
from torch import Tensor, nn

from ...model.padding import IGNORED
from .matmul import matmul, product_dtype

_CHUNK = 2**22  # logits at a time


def _softmax(logits: Tensor, bias: Tensor, labels: Tensor, share: float, d_bias: Tensor) -> Tensor:
    """Σ log Σ exp(logits + bias), less `share` of each label's logit. `logits` become their gradients."""
    wanted, exact = labels[:, None], d_bias.dtype
    logits += bias.to(logits.dtype)
    loss = logits.amax(1).sum(dtype=exact) - share * logits.gather(1, wanted).sum(dtype=exact)
    # The normaliser follows from the likeliest word, whose probability cannot underflow.
    probabilities = torch.softmax(logits, 1, out=logits)
    loss -= probabilities.amax(1).to(exact).log().sum()
    probabilities.scatter_(1, wanted, (probabilities.gather(1, wanted).to(exact) - share).to(logits.dtype))
    d_bias += probabilities.sum(0)
    return loss


def _compiled_softmax(logits: Tensor, bias: Tensor, labels: Tensor, share: float, d_bias: Tensor) -> float:
    from .functions import softmax_loss  # Numba is slow to import

    if len(labels) and not 0 <= labels.min() <= labels.max() < len(bias):  # a compiled loop checks no index
        raise IndexError(f"Labels must be below {len(bias)}, or −100; got {labels.min()} to {labels.max()}.")
    return softmax_loss(logits.numpy(), bias.detach().numpy(), labels.long().numpy(), share, d_bias.numpy())


class _OutputLoss(torch.autograd.Function):
    """The output layer, the softmax and the summed loss. Gradients are formed while each chunk is at hand."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        weight: Tensor,
        bias: Tensor,
        labels: Tensor,
        smoothing: float,
        dtype: torch.dtype,
        learn: bool,
    ) -> Tensor:
        # The smoothed loss is −log p(y) + smoothing × (logit of y − mean logit), and the mean logit is linear in x.
        stored = dtype if dtype.is_floating_point else x.dtype
        mean_weight, rounded = weight.mean(0), weight.to(stored)
        loss = -smoothing * (x.sum(0) @ mean_weight + len(x) * bias.mean())
        d_x, d_weight, d_bias = [], None, torch.full_like(bias, -smoothing * len(x) / len(bias))
        softmax = _compiled_softmax if x.is_cpu and stored == torch.float32 else _softmax
        chunks = max(1, min(x.shape[0] * len(bias) // _CHUNK + 1, len(x) // 128))
        for rows, wanted in zip(x.to(stored).chunk(chunks), labels.chunk(chunks), strict=True):
            d_logits = matmul(rows, rounded.T, dtype)
            loss += softmax(d_logits, bias, wanted, 1 - smoothing, d_bias)
            if learn:
                d_x.append(matmul(d_logits, rounded, dtype).to(x.dtype))
                if d_weight is None:
                    d_weight = matmul(d_logits.T, rows, dtype).to(x.dtype)
                elif dtype == x.dtype:
                    d_weight.addmm_(d_logits.T, rows)
                else:
                    d_weight += matmul(d_logits.T, rows, dtype)
        if d_weight is not None:
            ctx.save_for_backward(
                torch.cat(d_x) - smoothing * mean_weight, d_weight, d_bias, x.sum(0) * smoothing / len(bias)
            )
        return loss

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, scale: Tensor) -> Any:
        d_x, d_weight, d_bias, uniform = ctx.saved_tensors
        return d_x * scale, torch.addcmul(-uniform * scale, d_weight, scale), d_bias * scale, *[None] * 4


def fused_output_loss(
    lm_head: nn.Linear, readout: Tensor, labels: Tensor, smoothing: float, sample: Tensor | None = None
) -> Tensor:
    """With a `sample` from `SampledSoftmax.draw`, the softmax is over those tokens and the labels alone."""
    weight: Tensor = lm_head.weight
    bias: Tensor = lm_head.bias
    dtype = product_dtype(weight)
    scored = (labels.flatten() != IGNORED).nonzero()[:, 0]
    x, labels = readout.flatten(0, 1).index_select(0, scored).to(weight.dtype), labels.flatten()[scored]
    if sample is not None:
        chances = sample.index_fill(0, labels, 1.0)
        rows = chances.nonzero()[:, 0]
        # A token that had one chance in ten stands for ten, which makes the normaliser right on average.
        weight, bias = weight.index_select(0, rows), bias[rows] - chances[rows].log()
        labels = torch.searchsorted(rows, labels)
    with torch.autocast(weight.device.type, enabled=False):
        return _OutputLoss.apply(x, weight, bias, labels, smoothing, dtype, torch.is_grad_enabled())
