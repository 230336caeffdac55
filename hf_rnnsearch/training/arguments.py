"""The settings of a run: our own, the model's and the Trainer's, under one set of names."""

import difflib
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, make_dataclass
from typing import Any

import torch
from transformers import Seq2SeqTrainingArguments

from ..data.vocabulary import Tokenization
from ..errors import InputError, summary
from ..evaluation.metrics import bleu_tokenizer
from ..hardware import has_fast_bf16
from ..model.configuration_rnnsearch import RNNSearchConfig
from ..translation.translator import MOST_BEAMS, MOST_TOKENS


def _option(help: str, default: Any = None, **metadata: Any) -> Any:
    return field(default=default, metadata={"help": help, **metadata})


@dataclass
class RunArguments:
    """The data, the vocabulary and the budget."""

    train_file: list[str] | None = _option("The training corpus: one file of pairs, or two parallel files.")
    validation_file: list[str] | None = _option("The validation corpus. By default, pairs are held out from training.")
    test_file: list[str] | None = _option("A corpus on which to score the final model, for its card.")
    dataset_name: str | None = _option("A `datasets` name or folder, instead of --train_file.")
    dataset_config_name: str | None = _option("The data set's configuration.")
    cache_dir: str | None = _option("Where `datasets` keeps its downloads.")
    source_column: str | None = _option("The source's column: a name, or a number from 1.")
    target_column: str | None = _option("The target's column.")
    encoding: str = _option("Of text files (default: utf-8).", "utf-8")
    delimiter: str | None = _option("Of a table, where it cannot be told from the file.")
    max_train_samples: int | None = _option("Use only the first so many training pairs.")
    max_eval_samples: int | None = _option("Use only the first so many validation pairs.")
    max_source_length: int = _option("Leave out, and list, pairs with more source tokens (default: 1024).", 1024)
    max_target_length: int = _option("The same for target tokens (default: 1024).", 1024)
    tokenization: Tokenization = _option("The kind of token (default: bpe).", "bpe")
    min_frequency: int | None = _option("How often a word (default: 1) or a merge (default: 8) must occur.")
    lowercase: bool = _option("Let the tokenizer lowercase both sides, as suits alignment.", False)
    model_name_or_path: str | None = _option("Continue from this saved model, with its vocabulary.")
    max_minutes: float | None = _option("Time for the whole run (default: 10, unless steps or epochs are given).")
    max_tokens: int | None = _option("Tokens in each process's batch, instead of --per_device_train_batch_size.")
    num_beams: int = _option("The beam's width that is saved with the model (default: 5).", 5)
    tokenize: str | None = _option("sacreBLEU's tokenizer (default: 13a, or one that suits the target language).")
    tuned: bool = _option("Compute the loss by the tuned path, which equals the plain one (default: true).", True)


_MODEL_HELP = dict(re.findall(r"^ +(\w+): (.+)$", RNNSearchConfig.__doc__ or "", re.MULTILINE))
# The config's documented fields, as flags.
ModelArguments = make_dataclass(
    "ModelArguments",
    [
        (f.name, f.type, _option(_MODEL_HELP[f.name], f.default))
        for f in fields(RNNSearchConfig)
        if f.name in _MODEL_HELP
    ],
)

DEFAULT_MINUTES = 10
# A timed run's number of steps is not known in advance.
UNLIMITED_STEPS = 10**9

_MODEL_DEFAULTS: dict[str, Any] = {
    "source_vocab_size": 8000,
    "vocab_size": 8000,
    "embedding_size": 128,
    "encoder_hidden_size": 128,
    "hidden_size": 256,
    "attention_size": 128,
    "step_order": "update_first",
    "dropout": 0.2,
}
_BATCH_TOKENS = 800
_LEARNING_RATE = 1e-2  # for states of up to 256 units
_TRAINER_DEFAULTS = {
    "warmup_steps": 0.05,
    "weight_decay": 0.05,
    "adam_beta2": 0.98,
    "label_smoothing_factor": 0.1,
    "eval_strategy": "steps",
    "eval_steps": 0.1,
    "save_steps": 0.1,
    "logging_steps": 0.02,
    "save_total_limit": 2,
    "per_device_eval_batch_size": 64,
    "generation_num_beams": 1,
    "logging_nan_inf_filter": False,
    "ddp_find_unused_parameters": False,
    "ddp_timeout": 6 * 3600,  # the other processes wait while the first prepares the corpus
    "disable_tqdm": False,
}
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
    *("max_minutes", "max_tokens", "max_steps", "num_train_epochs", "max_train_samples", "max_eval_samples"),
    *("min_frequency", "per_device_train_batch_size", "per_device_eval_batch_size", "gradient_accumulation_steps"),
    *("learning_rate", "eval_steps", "save_steps", "logging_steps", "adam_epsilon"),
)
_RANGES = {
    **dict.fromkeys(["num_beams", "generation_num_beams"], (1, MOST_BEAMS)),
    **dict.fromkeys(["max_source_length", "max_target_length"], (1, MOST_TOKENS)),
    **dict.fromkeys(["label_smoothing_factor", "adam_beta1", "adam_beta2"], (0, 0.99999)),
    "generation_max_length": (2, MOST_TOKENS),
    "weight_decay": (0, 10),
    "seed": (0, 2**32 - 1),
    "data_seed": (0, 2**32 - 1),
}


def _names(arguments: Any) -> set[str]:
    return {each.name for each in fields(arguments) if each.init}


@dataclass
class Settings:
    """A run's settings, checked, with the defaults filled in."""

    given: dict[str, Any]
    run: RunArguments
    model: dict[str, Any]  # config fields; when continuing from a model, only those that were given
    trainer: dict[str, Any]

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Settings":
        given = {name: _plain(name, value) for name, value in given.items() if value is not None}
        _check(given)
        run, model, trainer = (
            {name: value for name, value in given.items() if name in _names(group)}
            for group in (RunArguments, ModelArguments, Seq2SeqTrainingArguments)
        )
        if "max_steps" not in given and "num_train_epochs" not in given:
            run.setdefault("max_minutes", DEFAULT_MINUTES)
            trainer["max_steps"] = UNLIMITED_STEPS
        if "per_device_train_batch_size" not in given:
            run.setdefault("max_tokens", _BATCH_TOKENS)
        bleu_tokenizer(run.get("tokenize"), None)

        if "model_name_or_path" in run:
            rate = _LEARNING_RATE / 5
        else:
            model = _MODEL_DEFAULTS | model
            model.setdefault("readout_size", model["embedding_size"])
            model.setdefault("tie_word_embeddings", model["readout_size"] == model["embedding_size"])
            make_config(model)
            rate = _LEARNING_RATE * min(1, 256 / max(model["hidden_size"], model["encoder_hidden_size"]))
        # On a processor, the Trainer allows bf16 and several processes only with `use_cpu`.
        use_cpu = trainer.setdefault("use_cpu", not torch.accelerator.is_available())
        bf16 = use_cpu and has_fast_bf16(torch.device("cpu")) and not trainer.get("fp16")
        return cls(
            given, RunArguments(**run), model, _TRAINER_DEFAULTS | {"learning_rate": rate, "bf16": bf16} | trainer
        )

    def training_arguments(self) -> Seq2SeqTrainingArguments:
        """For the Trainer. Choosing the best checkpoint and pushing it are done after it has finished."""
        ours = {"load_best_model_at_end": False, "push_to_hub": False, "hub_token": None}
        try:
            return Seq2SeqTrainingArguments(**self.trainer | ours)
        except (ValueError, RuntimeError, ImportError) as error:
            raise InputError(summary(error)) from error

    def used(self) -> dict[str, Any]:
        """Every setting that was given or has a default of ours, without the Hub's token."""
        used = {**vars(self.run), **self.model, **self.trainer, "hub_token": None}
        return {name: value for name, value in used.items() if value is not None and value != UNLIMITED_STEPS}


def make_config(settings: Mapping[str, Any]) -> RNNSearchConfig:
    """The model's config, or an `InputError`."""
    try:
        return RNNSearchConfig(**settings)
    except ValueError as error:
        raise InputError(str(error)) from error


def _plain(name: str, value: Any) -> Any:
    if name.endswith("_file"):
        return [os.fspath(path) for path in ([value] if isinstance(value, str | os.PathLike) else value)]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def check_language(name: str, code: str) -> None:
    if not re.fullmatch(r"\w[\w.@-]*", code):
        raise InputError(f"--{name} must be a code such as en or pt-BR; got {code!r}.")


def _check(given: dict[str, Any]) -> None:
    known = _names(RunArguments) | _names(ModelArguments) | _names(Seq2SeqTrainingArguments)
    for name, value in given.items():
        if name not in known:
            nearest = "".join(f" Did you mean {other}?" for other in difflib.get_close_matches(name, known, 1))
            raise InputError(f"There is no setting called {name}.{nearest}")
        if name in _UNSERVED and value:
            raise InputError(f"--{name} is not supported. {_UNSERVED[name]}")
        if name in _POSITIVE and not 0 < value < math.inf:
            raise InputError(f"--{name} must be above zero; got {value}.")
        if name in _RANGES and not _RANGES[name][0] <= value <= _RANGES[name][1]:
            raise InputError(f"--{name} must be from {_RANGES[name][0]} to {_RANGES[name][1]}; got {value}.")
        if name in ("source_lang", "target_lang"):
            check_language(name, value)

    continuing = "model_name_or_path" in given
    for name in ("output_dir", *(() if continuing else ("source_lang", "target_lang"))):
        if not given.get(name):
            raise InputError(f"--{name} is required.")
    if ("train_file" in given) == ("dataset_name" in given):
        raise InputError("Give either --train_file or --dataset_name.")
    if "max_tokens" in given and "per_device_train_batch_size" in given:
        raise InputError("Give either --max_tokens or --per_device_train_batch_size.")
    for flag, strategy in (("eval_on_start", "eval_strategy"), ("load_best_model_at_end", "save_strategy")):
        if given.get(flag) and given.get(strategy) == "no":
            raise InputError(f"--{flag} cannot be used with --{strategy} no. Leave one out.")
    if given.get("hub_strategy", "end") != "end":
        raise InputError("The model is pushed once, at the end, so --hub_strategy can only be end.")
    if given.get("metric_for_best_model", "bleu").removeprefix("eval_") not in ("bleu", "chrf", "loss"):
        raise InputError(f"--metric_for_best_model must be bleu, chrf or loss; got {given['metric_for_best_model']}.")
    for name in {"tokenization", "min_frequency", "lowercase"} & given.keys() if continuing else ():
        raise InputError(f"--{name} cannot be used with --model_name_or_path, which brings its own vocabulary.")
