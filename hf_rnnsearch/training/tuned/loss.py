"""The training loss by the fastest route: the same value and gradients as the plain `forward`."""

from dataclasses import fields
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedConfig

from ...engines.stock import has_stock_layers
from ...model.padding import IGNORED, source_mask
from .decoder import decode
from .dropout import dropout
from .encoder import Packing, TunedEncoder
from .matrix import product

# Logits are computed this many at a time, so memory does not grow with N × V.
_CHUNK = 2**23
# A config with any other field takes the plain path, so that a new option cannot be passed over here.
_SERVED = {
    *("cell", "readout", "attention", "bidirectional", "step_order", "tie_word_embeddings", "dropout"),
    *("source_vocab_size", "vocab_size", "embedding_size", "encoder_hidden_size", "hidden_size", "attention_size"),
    *("readout_size", "initialization", "max_length_ratio", "source_lang", "target_lang", "format_version"),
    *("pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"),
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
        mean_weight, rounded = weight.mean(0), weight.to(dtype)
        loss = -smoothing * (x.sum(0) @ mean_weight + len(x) * bias.mean())
        d_x, d_weight, d_bias = [], None, torch.full_like(bias, -smoothing * len(x) / len(bias))
        chunks = max(1, min(x.shape[0] * len(bias) // _CHUNK + 1, len(x) // 128))
        for rows, wanted in zip(x.to(dtype).chunk(chunks), labels[:, None].chunk(chunks), strict=True):
            logits = product(rows, rounded.T, dtype, bias.to(dtype))
            loss += logits.amax(1).sum(dtype=x.dtype) - (1 - smoothing) * logits.gather(1, wanted).sum(dtype=x.dtype)
            # The normaliser follows from the likeliest word, whose probability cannot underflow.
            probabilities = torch.softmax(logits, 1, out=logits)
            loss -= probabilities.amax(1).to(x.dtype).log().sum()
            if learn:
                d_wanted = probabilities.gather(1, wanted).to(x.dtype) + (smoothing - 1)
                d_logits = probabilities.scatter_(1, wanted, d_wanted.to(dtype))
                d_bias += d_logits.sum(0)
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
        return d_x * scale, torch.addcmul(-uniform * scale, d_weight, scale), d_bias * scale, None, None, None, None


def tuned_loss(
    model: Any, input_ids: Tensor, mask: Tensor | None, decoder_input_ids: Tensor, labels: Tensor, smoothing: float
) -> Tensor | None:
    """The loss summed over real target tokens, or None for a model that must take the plain path.

    Under autocast, the matrix products take its dtype.
    """
    if not _can_tune(model):
        return None
    decoder, dtype = model.decoder, _product_dtype(model)
    mask = source_mask(input_ids, mask, model.config.pad_token_id)
    packing = Packing.of((labels != IGNORED).cumsum(1).argmax(1) + 1)  # each target runs to its last label
    places = packing.order[packing.ranks], packing.steps
    with torch.autocast(model.device.type, enabled=False):
        source, first = TunedEncoder(model, dtype)(input_ids[packing.order], mask[packing.order])
        words = dropout(decoder.embedding(decoder_input_ids[places]), decoder.dropout)
        word_input = decoder.cell.input.weight[:, : model.config.embedding_size]
        word_gates = product(words, word_input.T, dtype, decoder.cell.input.bias)
        states, contexts = decode(decoder, source, first, word_gates, packing, dtype)

        units = product(torch.cat([words, states, contexts], 1), decoder.readout.weight.T, dtype, decoder.readout.bias)
        labels = labels[places]
        scored = (labels != IGNORED).nonzero()[:, 0]
        readout = dropout(decoder.activate(units).index_select(0, scored), decoder.dropout)
        head = model.lm_head
        return _OutputLoss.apply(
            readout, head.weight, head.bias, labels[scored], smoothing, dtype, torch.is_grad_enabled()
        )
