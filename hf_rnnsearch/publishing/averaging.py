"""Averages the weights of several checkpoints into one model."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from ..engines.loading import load_matching
from ..runtime.errors import InputError
from .card import average_sections, is_owed_credit, model_card
from .staging import require_empty, staged

logger = logging.getLogger(__name__)

# The cosine between two models' weights. Runs from different first values come out near zero.
_RELATED = 0.3


def average_models(models: Sequence[str | os.PathLike[str]], output_dir: str | os.PathLike[str]) -> None:
    """Save the mean of the weights of `models`, which should be checkpoints of one run, as a model of its value."""
    if isinstance(models, str | os.PathLike) or len(models) < 2:
        raise InputError("Give at least two models to average, such as runs/en-fr/checkpoint-*.")
    require_empty(folder := Path(output_dir))

    loaded = load_matching(models)
    first, tokenizer = next(loaded)
    total = parameters_to_vector(first.parameters()).detach().double()
    for name, (model, _) in zip(models[1:], loaded, strict=True):
        for field in (field for field in first.config.architecture_fields() if field != "initialization"):
            if (found := getattr(model.config, field)) != (wanted := getattr(first.config, field)):
                raise InputError(
                    f"{field} is {wanted} in {models[0]} and {found} in {name}, so their weights cannot be averaged. "
                    "Use them as an ensemble: repeat --model when you translate."
                )
        weights = parameters_to_vector(model.parameters()).detach().double()
        if torch.cosine_similarity(total, weights, 0) < _RELATED:
            logger.warning(f"{name} seems to come from another run, so the average will be poor. Try an ensemble.")
        total += weights
    vector_to_parameters((total / len(models)).float(), first.float().parameters())
    for weight in first.parameters():
        weight.data = weight.data.clone()  # they are views of one vector, which safetensors refuses

    with staged(folder) as staging:
        first.save_pretrained(staging)
        tokenizer.save_pretrained(staging)
        names = list(map(str, models))
        card = model_card(first, folder.resolve().name, average_sections(names), credit=any(map(is_owed_credit, names)))
        Path(staging, "README.md").write_text(card, encoding="utf-8")
