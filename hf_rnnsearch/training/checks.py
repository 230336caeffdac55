"""What a run's settings may be. The command checks these before it imports torch."""

import math
import re
from collections.abc import Mapping
from typing import Any

from ..runtime.errors import InputError
from ..text.engine import MOST_BEAMS, MOST_TOKENS

ALIGNER_MINUTES = 10  # an aligner's default budget
# The validation scores, and whether more is better.
METRICS = {"bleu": True, "chrf": True, "wer": False, "cer": False, "ser": False, "loss": False}

# Trainer flags that this loop cannot honour, and what to use instead.
_UNSERVED = {
    "auto_find_batch_size": "Set --max_tokens.",
    "dataloader_drop_last": "Every pair is used in every epoch.",
    **dict.fromkeys(
        ["dataloader_persistent_workers", "dataloader_pin_memory", "dataloader_prefetch_factor"],
        "Batches are small, and only --dataloader_num_workers applies.",
    ),
    "eval_delay": "Raise --eval_steps to validate less often.",
    "deepspeed": "These models fit one device.",
    "fsdp": "These models fit one device.",
    "generation_config": "Set --num_beams, or edit generation_config.json afterwards.",
    "gradient_checkpointing": "Lower --max_tokens to save memory.",
    "activation_checkpointing": "Lower --max_tokens to save memory.",
    "hub_revision": "Push a branch with `hf upload`.",
    "hub_always_push": "The model is pushed once, at the end.",
    "prediction_loss_only": "Use --metric_for_best_model loss.",
    "resume_from_checkpoint": "Run the same command again to resume, or start from one with --model_name_or_path.",
    "save_only_model": "A checkpoint must be whole for the run to resume.",
    "train_sampling_strategy": "Batches are always sorted by length.",
}
_POSITIVE = (
    *(
        "max_minutes",
        "max_epochs",
        "max_tokens",
        "max_steps",
        "num_train_epochs",
        "max_train_samples",
        "max_eval_samples",
    ),
    *("min_frequency", "per_device_train_batch_size", "per_device_eval_batch_size", "gradient_accumulation_steps"),
    *("learning_rate", "eval_steps", "save_steps", "logging_steps", "adam_epsilon", "sort_window"),
)
_RANGES = {
    **dict.fromkeys(["num_beams", "generation_num_beams"], (1, MOST_BEAMS)),
    **dict.fromkeys(["max_source_length", "max_target_length"], (1, MOST_TOKENS)),
    **dict.fromkeys(["label_smoothing_factor", "adam_beta1", "adam_beta2"], (0, 0.99999)),
    "generation_max_length": (2, MOST_TOKENS),
    "dropout_warmup_epochs": (0, 10**6),
    "weight_decay": (0, 10),
    "seed": (0, 2**32 - 1),
    "data_seed": (0, 2**32 - 1),
}


def check_language(name: str, code: str) -> None:
    if not re.fullmatch(r"\w[\w.@-]*", code):
        raise InputError(f"--{name} must be a code such as en or pt-BR; got {code!r}.")


def check_value(name: str, value: Any) -> None:
    """Refuse a value that is wrong whatever the other settings are."""
    if name in _UNSERVED and value:
        raise InputError(f"--{name} is not supported. {_UNSERVED[name]}")
    if name in _POSITIVE and not 0 < value < math.inf:
        raise InputError(f"--{name} must be above zero; got {value}.")
    if name in _RANGES and not _RANGES[name][0] <= value <= _RANGES[name][1]:
        raise InputError(f"--{name} must be from {_RANGES[name][0]} to {_RANGES[name][1]}; got {value}.")
    if name == "corpus_weights" and not all(isinstance(each, int | float) and 0 < each < math.inf for each in value):
        raise InputError(f"--corpus_weights must be numbers above zero; got {' '.join(map(str, value))}.")
    if name in ("source_lang", "target_lang"):
        check_language(name, value)
    if name == "hub_strategy" and value != "end":
        raise InputError("The model is pushed once, at the end, so --hub_strategy can only be end.")
    if name == "metric_for_best_model" and value.removeprefix("eval_") not in METRICS:
        raise InputError(f"--metric_for_best_model must be one of {', '.join(METRICS)}; got {value}.")


def check_required(given: Mapping[str, Any]) -> None:
    continuing = "model_name_or_path" in given
    for name in ("output_dir", *(() if continuing else ("source_lang", "target_lang"))):
        if not given.get(name):
            raise InputError(f"--{name} is required.")
    if ("train_file" in given) == ("dataset_name" in given):
        raise InputError("Give either --train_file or --dataset_name.")
