"""Which generation settings are in force, and how long they let an output be."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from .text_layer import LENGTH_MARGIN

_STOCK_DEFAULTS = GenerationConfig._get_default_generation_params()


def generation_settings(model: Any, config: GenerationConfig | None, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The model's settings, overridden by `config` and then by a call's `arguments`. Unset ones are absent."""
    saved = model.generation_config
    # When the stock `Seq2SeqTrainer` evaluates, it writes all of Transformers' defaults into the model's settings.
    # Its `max_length` of 20 would cut every later output. A default that nobody sets by hand gives it away.
    if all(getattr(saved, name) == _STOCK_DEFAULTS[name] for name in ("max_length", "target_lookbehind")):
        saved.max_length = saved.target_lookbehind = None
    layers = vars(saved), {} if config is None else vars(config)
    settings = {name: value for layer in layers for name, value in layer.items() if value is not None} | {**arguments}
    return {name: value for name, value in settings.items() if value is not None and not name.startswith("_")}


def changed_settings(settings: Mapping[str, Any]) -> set[str]:
    """Names of the settings that are not Transformers' defaults."""
    defaults = _STOCK_DEFAULTS | dict.fromkeys(("output_attentions", "output_hidden_states", "output_logits"), False)
    return {name for name, value in settings.items() if name not in defaults or value != defaults[name]}


def min_new_tokens(settings: Mapping[str, Any], prompt: int = 1) -> int:
    """How many tokens must come before the end token."""
    return settings.get("min_new_tokens", settings.get("min_length", 0) - prompt)


def output_limits(config: Any, settings: Mapping[str, Any], source_lengths: Tensor, prompt: int = 1) -> Tensor:
    """The most new tokens [B] that each sentence may get, its end token included."""
    if "max_new_tokens" in settings:
        return torch.full_like(source_lengths, settings["max_new_tokens"])
    if "max_length" in settings:
        return torch.full_like(source_lengths, settings["max_length"] - prompt)
    limits = (source_lengths * config.max_length_ratio).ceil().long() + LENGTH_MARGIN
    return limits.clamp(min=min_new_tokens(settings, prompt) + 1)
