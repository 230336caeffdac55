"""Serves the text layer with a model in memory."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from .padding import padded
from .search import generate, settings_for
from .text_layer import Candidate, Scored, TextLayer, batches

_BATCH_LOGITS = 2**26  # bounds a batch's memory: `generate()` keeps the scores of every step
_STEPS = 64  # scored in one call, which keeps the tensors of each


def copied_sides(tokenizer: Any) -> tuple[Any, Any]:
    """The source's and the target's `Tokenizer`, for a text layer to keep."""
    return copy.copy(tokenizer.source.backend_tokenizer), copy.copy(tokenizer.backend_tokenizer)


def text_layer_for(model: Any, tokenizer: Any, **options: Any) -> TextLayer:
    languages = model.config.source_lang, model.config.target_lang
    return TextLayer(*copied_sides(tokenizer), tokenizer.text_rules, *languages, **options)


class TorchEngine:
    """An `Engine` over anything with the model's `forward` and `generate`. `options` are those of `generate()`."""

    name = "torch"

    def __init__(self, model: Any, options: Mapping[str, Any], batch_size: int = 32, bf16: bool = False) -> None:
        self.model, self.options, self.batch_size = model, dict(options), batch_size
        self._autocast = bf16 and model.dtype == torch.float32
        dtype = torch.bfloat16 if self._autocast else model.dtype
        self.precision = {torch.float32: "fp32", torch.bfloat16: "bf16"}.get(dtype, str(dtype))
        settings = settings_for(model, options)
        self.beams, self.returned = settings.get("num_beams", 1), settings.get("num_return_sequences", 1)

    def _max_rows(self, source: int, steps: int) -> int:
        return min(self.batch_size, _BATCH_LOGITS // (steps * (self.model.config.vocab_size + source)))

    def search(self, sources: Sequence[list[int]], every_beam: bool) -> list[list[Candidate]]:
        options = self.options | {"num_return_sequences": max(self.returned, self.beams if every_beam else 1)}
        found: dict[int, list[Candidate]] = {}
        for batch in batches(list(map(len, sources)), lambda length: self._max_rows(length, self.beams * length)):
            ids = padded([sources[index] for index in batch], self.model)
            with torch.autocast(self.model.device.type, torch.bfloat16) if self._autocast else nullcontext():
                outputs = generate(self.model, ids, ids != self.model.config.pad_token_id, options)
            found.update(zip(batch, outputs, strict=True))
        return [found[index] for index in range(len(sources))]

    def score(self, pairs: Sequence[tuple[list[int], list[int]]]) -> list[Scored]:
        found = {}
        for batch in batches([max(map(len, pair)) for pair in pairs], lambda n: self._max_rows(n, 4 * n)):
            scores, weights = self._forward([pairs[index] for index in batch])
            for row, index in enumerate(batch):
                source, target = map(len, pairs[index])
                alpha = None if weights is None else weights[row, :target, :source].numpy().copy()
                found[index] = Scored(scores[row, :target].sum().item(), alpha)
        return [found[index] for index in range(len(pairs))]

    @torch.no_grad()
    def _forward(self, pairs: list[tuple[list[int], list[int]]]) -> tuple[Tensor, Tensor | None]:
        model = self.model
        ids, labels = (padded(side, model) for side in zip(*pairs, strict=True))
        inputs = model.prepare_decoder_input_ids_from_labels(labels)
        scores, cache = torch.empty(labels.shape), dict[str, Any]()
        weights = None if model.config.attention == "none" else torch.empty(*labels.shape, ids.shape[1])
        for start in range(0, labels.shape[1], _STEPS):
            steps = slice(start, start + _STEPS)
            given = {"input_ids": ids, "decoder_input_ids": inputs[:, steps], **cache}
            output = model(**given, use_cache=True, output_attentions=True, return_dict=True)
            cache = {name: output[name] for name in ("cache", "past_key_values") if name in output}
            log_probs = output.logits.float().log_softmax(-1)
            scores[:, steps] = log_probs.gather(2, labels[:, steps, None])[..., 0]
            if weights is not None:
                weights[:, steps] = output.cross_attentions[0][:, 0]
        return scores, weights
