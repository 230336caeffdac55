"""Serves the text layer with a model in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .padding import longest_first, padded
from .settings import generation_settings
from .text_layer import Candidate, Forced, TextLayer

# These bound a batch's memory.
_BATCH_POSITIONS = 2**16  # sentences × beams × source tokens
_BATCH_LOGITS = 2**24


def text_layer_for(model: Any, tokenizer: Any, **options: Any) -> TextLayer:
    sides = tokenizer.source.backend_tokenizer, tokenizer.backend_tokenizer
    return TextLayer(*sides, tokenizer.text_rules, model.config.source_lang, **options)


class TorchEngine:
    """An `Engine` over a model, its `tuned_search`, and arguments for `generate()`."""

    def __init__(self, model: Any, search: Any, options: Mapping[str, Any], batch_size: int = 32) -> None:
        self.model, self.tuned_search, self.options, self.batch_size = model, search, dict(options), batch_size
        overrides = {name: value for name, value in options.items() if name != "generation_config"}
        settings = generation_settings(search.model, options.get("generation_config"), overrides)
        self.beams, self.returned = settings.get("num_beams", 1), settings.get("num_return_sequences", 1)
        self._length_penalty = settings.get("length_penalty", 1.0)

    def search(self, sources: Sequence[list[int]], every_beam: bool) -> list[list[Candidate]]:
        options = self.options | {"num_return_sequences": max(self.returned, self.beams * every_beam)}
        found: list[list[Candidate]] = [[] for _ in sources]
        for batch in longest_first(dict(enumerate(map(len, sources))), self.batch_size, _BATCH_POSITIONS // self.beams):
            outputs = self.tuned_search(padded([sources[index] for index in batch], self.model), **options)
            for index, own in zip(batch, outputs, strict=True):
                found[index] = [Candidate(ids, score or 0.0, len(ids) ** self._length_penalty) for ids, score in own]
        return found

    def force(self, pairs: Sequence[tuple[list[int], list[int]]], attention: bool = True) -> list[Forced]:
        found = {}
        lengths = {index: max(map(len, pair)) for index, pair in enumerate(pairs)}
        for batch in longest_first(lengths, self.batch_size, _BATCH_LOGITS // self.model.config.vocab_size):
            scores, weights = self._forward([pairs[index] for index in batch], attention)
            for row, index in enumerate(batch):
                source, target = map(len, pairs[index])
                own = None if weights is None else weights[row, :target, :source].numpy().copy()
                found[index] = Forced(scores[row, :target].sum().item(), own)
        return [found[index] for index in range(len(pairs))]

    @torch.no_grad()
    def _forward(self, pairs: list[tuple[list[int], list[int]]], attention: bool) -> tuple[Tensor, Tensor | None]:
        model = self.model
        ids, labels = (padded(side, model) for side in zip(*pairs, strict=True))
        inputs = model.prepare_decoder_input_ids_from_labels(labels)
        output = model(input_ids=ids, decoder_input_ids=inputs, output_attentions=attention, return_dict=True)
        losses = functional.cross_entropy(output.logits.flatten(0, 1).float(), labels.flatten(), reduction="none")
        weights = output.cross_attentions and output.cross_attentions[0][:, 0].float().cpu()
        return -losses.view_as(labels).cpu(), weights
