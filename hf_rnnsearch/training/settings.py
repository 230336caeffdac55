"""A run's settings: its flags over its recipe over the `quick` recipe."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from transformers import Seq2SeqTrainingArguments

from ..data.corpus import READERS
from ..data.layout import READING_OPTIONS
from ..evaluation.metrics import bleu_tokenizer
from ..hardware import has_fast_bf16
from ..model.configuration_rnnsearch import ARCHITECTURE
from ..publishing.privacy import LOCAL, corpus_files
from ..runtime.errors import InputError, summary
from ..runtime.text_files import extension
from .arguments import ModelArguments, RunArguments, check_name, make_config, names
from .budget import stock_schedule
from .checks import METRICS, check_required, check_value
from .devices import asks_for_fp16, defaults_to_cpu, join_cpu_processes, use_one_gpu
from .folder import RunFolder
from .optimizers import OPTIMIZERS
from .recipe import BUILT_IN, CHOSEN, read_recipe

logger = logging.getLogger(__name__)

# A timed run's number of steps is not known in advance.
UNLIMITED_STEPS = 10**9

_TRAINER_DEFAULTS = {
    "seed": 42,
    "lr_scheduler_type": "linear",
    "max_grad_norm": 1.0,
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
_STOCK_RATE = 0.01  # for the Trainer's optimisers
_BUDGET = {"max_minutes", "max_steps", "num_train_epochs"}
# A setting, and those of a recipe that it makes void.
_REPLACES = {
    **dict.fromkeys(_BUDGET, _BUDGET),
    "max_tokens": {"per_device_train_batch_size", "sort_window"},
    "per_device_train_batch_size": {"max_tokens"},
    "metric_for_best_model": {"greater_is_better"},
}
_TRAINING_CORPUS = ("train_file", "dataset_name")
_OF_ONE_CORPUS = {
    *(*_TRAINING_CORPUS, "dataset_config_name", "validation_file", "test_file", "data_notes", "corpus_weights"),
    *READING_OPTIONS,
}
# What `fitting.py` may choose. Another corpus chooses these anew, unless the user gave them.
_FITTED = (
    *("tokenization", "target_tokenization", "hidden_size", "attention_size", "guided_alignment", "max_tokens"),
    *("learning_rate", "weight_decay", "adam_epsilon", "max_epochs", "metric_for_best_model", "greater_is_better"),
)
_VOCABULARY = {"tokenization", "target_tokenization", "min_frequency", "lowercase", "case_marks"}


@dataclass
class Settings:
    """A run's settings, checked, with the defaults filled in."""

    flags: dict[str, Any]
    given: dict[str, Any]  # by the flags or the user's own recipe; `recipe` names the built-in one beneath them
    run: RunArguments
    model: dict[str, Any]  # config fields; when continuing from a model, only those that were given
    trainer: dict[str, Any]

    @classmethod
    def of(cls, flags: Mapping[str, Any]) -> "Settings":
        flags = {name: _plain(name, value) for name, value in flags.items() if value is not None}
        for name, value in flags.items():
            check_name(name)
            check_value(name, value)
        name = flags.get("recipe", "quick")
        own = (
            {**flags, "recipe": name} if name in BUILT_IN else _override(read_recipe(name), flags) | {"recipe": "quick"}
        )
        own = {name: _plain(name, value) for name, value in own.items() if name != CHOSEN}
        if "model_name_or_path" in own and (_for_a_new_model(own, flags) or own["recipe"] != "quick"):
            logger.warning(f"{own['model_name_or_path']} keeps its own sizes and kind of vocabulary, not the recipe's.")
        return cls._over(_built_in(own["recipe"], own.get("output_dir")), own, flags)

    def over(self, built_in: dict[str, Any]) -> "Settings":
        """The same, over the built-in recipe as it has been fitted to the corpus."""
        new = self._over(built_in, self.given, self.flags)
        new.model |= {name: self.model[name] for name in ("source_lang", "target_lang") if name in self.model}
        return new

    @classmethod
    def _over(cls, built_in: dict[str, Any], own: dict[str, Any], flags: dict[str, Any]) -> "Settings":
        given = _adapt(built_in, own, flags)
        _check_together(given)
        if "max_epochs" in flags and given.keys() & {"max_steps", "num_train_epochs"}:
            raise InputError("--max_epochs is for a run that is budgeted in minutes alone. Use --num_train_epochs.")
        run, model, trainer = (
            {name: value for name, value in given.items() if name in names(group)}
            for group in (RunArguments, ModelArguments, Seq2SeqTrainingArguments)
        )
        bleu_tokenizer(run.get("tokenize"), None)
        if "model_name_or_path" not in run:
            model.setdefault("readout_size", model["embedding_size"])
            model.setdefault("tie_word_embeddings", model["readout_size"] == model["embedding_size"])
            config = make_config(model)
            model = {name: getattr(config, name) for name in ARCHITECTURE} | model
        if "max_steps" not in given and "num_train_epochs" not in given:
            trainer |= (
                {"num_train_epochs": run["max_epochs"]} if "max_epochs" in run else {"max_steps": UNLIMITED_STEPS}
            )
        if metric := trainer.get("metric_for_best_model"):
            trainer.setdefault("greater_is_better", METRICS[metric.removeprefix("eval_")])
        # On a processor, the Trainer allows bf16 and several processes only with `use_cpu`.
        use_cpu = trainer.setdefault("use_cpu", defaults_to_cpu())
        bf16 = use_cpu and has_fast_bf16() and not asks_for_fp16(trainer.get("fp16"), None)
        return cls(flags, own, RunArguments(**run), model, _TRAINER_DEFAULTS | {"bf16": bf16} | trainer)

    def training_arguments(self) -> Seq2SeqTrainingArguments:
        """For the Trainer. Choosing the best checkpoint and pushing it are done after it has finished."""
        ours = {"load_best_model_at_end": False, "push_to_hub": False, "hub_token": None}
        chosen = {name: value for name, value in self.trainer.items() if not (name == "optim" and value in OPTIMIZERS)}
        try:
            if chosen["use_cpu"]:
                join_cpu_processes(chosen.get("ddp_backend"), chosen["ddp_timeout"])
            args = Seq2SeqTrainingArguments(**chosen | ours)
            stock_schedule(args, 100)
        except (ValueError, TypeError, RuntimeError, ImportError) as error:
            raise InputError(summary(error)) from error
        use_one_gpu(args)
        return args

    def used(self) -> dict[str, Any]:
        """Every setting that was given or has a default of ours, without the Hub's token."""
        used = {**vars(self.run), **self.model, **self.trainer, "hub_token": None}
        return {name: value for name, value in used.items() if value is not None and value != UNLIMITED_STEPS}

    def as_recipe(self) -> dict[str, Any]:
        """The settings that repeat this run. What was chosen to suit the machine or the language is chosen anew."""
        unset = {"bf16", "use_cpu", "tokenize", "encoding"} - self.given.keys()
        unset |= {"num_train_epochs"} - self.given.keys()  # it is `max_epochs`
        if self.run.model_name_or_path:
            unset |= _VOCABULARY | {"num_beams"} - self.given.keys()
        recipe = {name: value for name, value in self.used().items() if not (name in unset or LOCAL.fullmatch(name))}
        own = self.given | ({} if self.given["recipe"] == "quick" else read_recipe(self.given["recipe"]))
        chosen = [name for name in _FITTED if name in recipe and name not in own]
        return recipe | ({CHOSEN: chosen} if chosen and self.run.fit_to_corpus else {})


def _plain(name: str, value: Any) -> Any:
    if name == "corpus_weights":
        return list(value) if isinstance(value, Iterable) else [value]
    if name.endswith("_file"):
        given = [value] if isinstance(value, str | os.PathLike) else list(value)
        if all(isinstance(each, str | os.PathLike) for each in given):
            files = [os.fspath(path) for path in given]
            is_several = name != "test_file" and files[1:] and all(extension(Path(path)) in READERS for path in files)
            return [[path] for path in files] if is_several else files
        if not all(given):
            raise InputError(f"{name} has a corpus with no file. Remove it.")
        corpora = [files for each in given for files in corpus_files(_plain(name, each))]
        return corpora if len(corpora) > 1 else corpora[0]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _override(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    void = {other for name in upper for other in _REPLACES.get(name, ())}
    if upper.get("tokenization", "letter") != "letter":  # letters are for words, and leave phones whole
        void.add("target_tokenization")
    if lower.get("tie_word_embeddings") and {"embedding_size", "readout_size"} & upper.keys():
        void |= {"readout_size", "tie_word_embeddings"}
    before, after = ([layer.get(name) for name in _TRAINING_CORPUS] for layer in (lower, upper))
    if any(before) and any(after) and before != after:
        void |= _OF_ONE_CORPUS | set(lower.get(CHOSEN, ()))
        if lost := sorted(_OF_ONE_CORPUS & lower.keys() - upper.keys() - set(_TRAINING_CORPUS)):
            logger.warning(f"The recipe is for another corpus, so these are not taken from it: {', '.join(lost)}.")
    return {name: value for name, value in lower.items() if name not in void} | upper


def _built_in(name: str, output_dir: str | None) -> dict[str, Any]:
    """A built-in recipe. A run that has begun keeps the one that it began with, whatever later versions make of it."""
    record = RunFolder(output_dir).record if output_dir else {}
    if record.get("identity", {}).get("recipe") == name and "built_in_recipe" in record:
        return record["built_in_recipe"]
    return built_in_recipe(name)


def built_in_recipe(name: str, fitted: Mapping[str, Any] = {}) -> dict[str, Any]:
    """What is `fitted` to a corpus lies between `quick` and any other recipe."""
    return _override(read_recipe("quick") | dict(fitted), {} if name == "quick" else read_recipe(name))


def _for_a_new_model(own: dict[str, Any], flags: dict[str, Any]) -> bool:
    """Whether the user's recipe sets sizes or a vocabulary."""
    return bool(({*ARCHITECTURE, *_VOCABULARY} - flags.keys()) & own.keys() - {"case_marks"})


def _adapt(built_in: dict[str, Any], own: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """The user's `own` settings over a built-in recipe, which is written for a new model of its own width."""
    given, scale = _override(built_in, own), 1.0
    if "learning_rate" not in own:
        if given["optim"] != built_in["optim"]:
            given["learning_rate"] = OPTIMIZERS.get(given["optim"], _STOCK_RATE)
        widths = [max(each["hidden_size"], each["encoder_hidden_size"], 1) for each in (built_in, given)]
        scale = min(1, widths[0] / widths[1])
    if given.get("attention") == "none" and "guided_alignment" not in own:
        given.pop("guided_alignment", None)
    if given.get("model_name_or_path"):
        void = {*ARCHITECTURE, *_VOCABULARY} - flags.keys()
        if own["recipe"] == "quick":
            void |= {"dropout", "dropout_warmup_epochs"} - own.keys()
        given = {name: value for name, value in given.items() if name not in void}
        chosen = "learning_rate" in (flags if _for_a_new_model(own, flags) else own)
        scale = 1 if chosen else 1 / 5
    if given["optim"] != "adadelta":  # which finds its own step sizes
        given["learning_rate"] *= scale
    return given


def _check_together(given: dict[str, Any]) -> None:
    check_required(given)
    corpora = len(corpus_files(given.get("train_file"))) or 1
    if (weights := len(given.get("corpus_weights", range(corpora)))) != corpora:
        raise InputError(f"--corpus_weights has {weights} number(s). Give one for each --train_file, so {corpora}.")
    if len(corpus_files(given.get("test_file"))) > 1:
        raise InputError("Give one --test_file. Score others with rnnsearch evaluate.")
    if "max_tokens" in given and "per_device_train_batch_size" in given:
        raise InputError("Give either --max_tokens or --per_device_train_batch_size.")
    if "max_tokens" in given and "sort_window" in given:
        raise InputError("--sort_window needs batches of a fixed number of pairs. Give --per_device_train_batch_size.")
    for flag, strategy in (("eval_on_start", "eval_strategy"), ("load_best_model_at_end", "save_strategy")):
        if given.get(flag) and given.get(strategy) == "no":
            raise InputError(f"--{flag} cannot be used with --{strategy} no. Leave one out.")
    if given.get("optim") in OPTIMIZERS and "optim_args" in given:
        raise InputError(f"--optim {given['optim']} takes no --optim_args.")
    for name in _VOCABULARY & given.keys() if "model_name_or_path" in given else ():
        raise InputError(f"--{name} cannot be used with --model_name_or_path, which brings its own vocabulary.")
