"""The training loss by the fastest route: the same value and gradients as the plain `forward`."""

from dataclasses import fields
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedConfig

from ...engines.stock import has_stock_layers
from ...model.links import link_loss
from ...model.padding import IGNORED, source_mask
from .. import compiled, workers
from . import decoder as tuned_decoder
from .dropout import dropout
from .encoder import Packing, encode
from .matrix import product

# Logits are computed this many at a time, so memory does not grow with N × V.
_CHUNK = 2**22
_FEWEST_TOKENS = 100  # in a worker's share of a batch
# A config with any other field takes the plain path, so that a new option cannot be passed over here.
_SERVED = {
    *("cell", "readout", "attention", "bidirectional", "step_order", "tie_word_embeddings", "dropout"),
    *("source_vocab_size", "vocab_size", "embedding_size", "encoder_hidden_size", "hidden_size", "attention_size"),
    *("readout_size", "initialization", "max_length_ratio", "source_lang", "target_lang", "format_version"),
    *("pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id", "guided_alignment"),
}


def _product_dtype(model: Any) -> torch.dtype:
    device = model.device.type
    autocast = torch.is_autocast_enabled(device) and model.dtype == torch.float32
    return torch.get_autocast_dtype(device) if autocast else model.dtype


def _can_tune(model: Any) -> bool:
    """Half-precision weights and fp16 take the plain path: fp16 needs loss scaling before any gradient is formed."""
    if getattr(model, "_is_replica", False):  # `DataParallel`'s copies have no parameters, and so no `dtype`
        return False
    precise = model.dtype in (torch.float32, torch.float64) and _product_dtype(model) != torch.float16
    own = {each.name for each in fields(model.config)} - {each.name for each in fields(PreTrainedConfig)}
    return precise and own <= _SERVED and has_stock_layers(model)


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


def _fused_softmax(logits: Tensor, bias: Tensor, labels: Tensor, share: float, d_bias: Tensor) -> float:
    from ..compiled.functions import output_loss

    if len(labels) and not 0 <= labels.min() <= labels.max() < len(bias):  # a compiled loop checks no index
        raise IndexError(f"Labels must be below {len(bias)}, or −100; got {labels.min()} to {labels.max()}.")
    return output_loss(logits.numpy(), bias.detach().numpy(), labels.long().numpy(), share, d_bias.numpy())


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
        fused: bool,
    ) -> Tensor:
        # The smoothed loss is −log p(y) + smoothing × (logit of y − mean logit), and the mean logit is linear in x.
        mean_weight, rounded = weight.mean(0), weight.to(dtype)
        loss = -smoothing * (x.sum(0) @ mean_weight + len(x) * bias.mean())
        d_x, d_weight, d_bias = [], None, torch.full_like(bias, -smoothing * len(x) / len(bias))
        chunks = max(1, min(x.shape[0] * len(bias) // _CHUNK + 1, len(x) // 128))
        for rows, wanted in zip(x.to(dtype).chunk(chunks), labels.chunk(chunks), strict=True):
            d_logits = product(rows, rounded.T, dtype)
            loss += (_fused_softmax if fused else _softmax)(d_logits, bias, wanted, 1 - smoothing, d_bias)
            if learn:
                d_x.append(product(d_logits, rounded, dtype).to(x.dtype))
                if d_weight is None:
                    d_weight = (d_logits.T @ rows).to(x.dtype)
                elif dtype == x.dtype:
                    d_weight.addmm_(d_logits.T, rows)
                else:
                    d_weight += d_logits.T @ rows
        if d_weight is not None:
            ctx.save_for_backward(
                torch.cat(d_x) - smoothing * mean_weight, d_weight, d_bias, x.sum(0) * smoothing / len(bias)
            )
        return loss

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, scale: Tensor) -> Any:
        d_x, d_weight, d_bias, uniform = ctx.saved_tensors
        return d_x * scale, torch.addcmul(-uniform * scale, d_weight, scale), d_bias * scale, *[None] * 5


def tuned_loss(
    model: Any,
    input_ids: Tensor,
    mask: Tensor | None,
    decoder_input_ids: Tensor,
    labels: Tensor,
    smoothing: float,
    links: Tensor | None = None,
) -> Tensor | None:
    """The loss summed over real target tokens, or None for a model that must take the plain path.

    Under autocast, the matrix products take its dtype.
    """
    if not _can_tune(model):
        return None
    dtype, mask = _product_dtype(model), source_mask(input_ids, mask, model.config.pad_token_id)
    batch = input_ids, mask, decoder_input_ids, labels, links
    shares = min(workers.count(), len(labels), labels.numel() // _FEWEST_TOKENS) if compiled.serves(model) else 1
    if shares <= 1:
        with torch.autocast(model.device.type, enabled=False):
            return _loss(model, smoothing, dtype, None, *batch)
    # From torch's own generator, which a checkpoint saves, and which validation must not advance.
    seeds = torch.randint(2**31, (shares,)).tolist() if model.training else [0] * shares

    def loss_of(share: int) -> Tensor:
        own: Any = (None if part is None else part[share::shares] for part in batch)
        return _loss(model, smoothing, dtype, torch.Generator().manual_seed(seeds[share]), *own)

    return workers.shared_loss(loss_of, shares, model.parameters())


def _loss(
    model: Any,
    smoothing: float,
    dtype: torch.dtype,
    generator: torch.Generator | None,
    input_ids: Tensor,
    mask: Tensor,
    decoder_input_ids: Tensor,
    labels: Tensor,
    links: Tensor | None,
) -> Tensor:
    decoder, head, decode = model.decoder, model.lm_head, tuned_decoder.decode
    if compiled.serves(model):
        from ..compiled.decoder import decode
    packing = Packing.of((labels != IGNORED).cumsum(1).argmax(1) + 1)  # each target runs to its last label
    places = packing.order[packing.ranks], packing.steps
    source, first = encode(model, input_ids[packing.order], mask[packing.order], dtype, generator)
    words = dropout(decoder.embedding(decoder_input_ids[places]), decoder.dropout, generator)
    word_gates = product(words, decoder.cell.input.weight[:, : words.shape[1]].T, dtype, decoder.cell.input.bias)
    states, contexts, weights = decode(decoder, source, first, word_gates, packing, dtype)

    units = product(torch.cat([words, states, contexts], 1), decoder.readout.weight.T, dtype, decoder.readout.bias)
    labels = labels[places]
    scored = (labels != IGNORED).nonzero()[:, 0]
    readout = dropout(decoder.activate(units).index_select(0, scored), decoder.dropout, generator)
    options = smoothing, dtype, torch.is_grad_enabled(), compiled.serves(model) and dtype == torch.float32
    loss = _OutputLoss.apply(readout, head.weight, head.bias, labels[scored], *options)
    if links is None:
        return loss
    return loss + model.config.guided_alignment * link_loss(weights, source.mask[packing.ranks], links[places])
