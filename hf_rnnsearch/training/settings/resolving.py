"""A run's settings: its flags over its recipe over the `quick` recipe."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...data.apps import holds_app_pairs
from ...data.corpus import READERS
from ...engines.loading import import_model_class
from ...evaluation.metrics import bleu_tokenizer
from ...hardware import asks_for_fp16, defaults_to_cpu, has_fast_bf16
from ...publishing.privacy import LOCAL, corpus_files
from ...runtime.errors import InputError
from ...runtime.text_files import extension
from ..folder import RunFolder
from ..origin import migrated
from .lookup import find_setting
from .recipes import BUILT_IN, CHOSEN, read_recipe
from .table import METRICS, TABLE, RunSettings, check_required, having

logger = logging.getLogger(__name__)

LEARNING_RATES = {"muon": 0.03, "adadelta": 1.0}  # of the optimisers that the Trainer lacks
_STOCK_RATE = 0.01  # for the Trainer's own
_FINE_TUNING_RATE = 1 / 5  # as a share of the rate for a new model
_UNLIMITED_STEPS = 10**9  # a timed run's number of steps is not known in advance
_TRAINING_CORPUS = ("train_file", "dataset_name")
_ONE_MEMBER = {"model_name_or_path", "model_class"}
_WIDEST_ENSEMBLE = 2048  # its weights grow with the square of its members
_LANGUAGES = ("source_lang", "target_lang")
_TRAINER_DEFAULTS = {
    name: row.default for name, row in TABLE.items() if row.group == "trainer" and row.default is not None
}


@dataclass(frozen=True)
class Settings:
    """A run's settings, checked, with the defaults filled in."""

    flags: dict[str, Any]
    given: dict[str, Any]  # by the flags or the user's own recipe; `recipe` names the built-in one beneath them
    run: RunSettings
    model: dict[str, Any]  # config fields; when fine-tuning, only those that were given
    trainer: dict[str, Any]

    @classmethod
    def of(cls, flags: Mapping[str, Any]) -> "Settings":
        flags = {name: _plain(name, value) for name, value in flags.items() if value is not None}
        model_class, recipe = flags.get("model_class"), flags.get("recipe", "quick")
        for name, value in flags.items():
            find_setting(name, model_class).validate(value)
        if recipe in BUILT_IN:
            given = {**flags, "recipe": recipe}
        else:
            given = _override(read_recipe(recipe, model_class), flags) | {"recipe": "quick"}
        given = migrated({name: _plain(name, value) for name, value in given.items() if name != CHOSEN})
        if (origin := given.get("model_name_or_path")) and (
            _for_a_new_model(given, flags) or given["recipe"] != "quick"
        ):
            logger.warning(f"{origin} keeps its own sizes and kind of vocabulary, not the recipe's.")
        return cls._over(_built_in(given["recipe"], given.get("output_dir")), given, flags)

    def over(self, built_in: dict[str, Any]) -> "Settings":
        """The same, over the built-in recipe as it has been fitted to the corpus."""
        new = self._over(built_in, self.given, self.flags)
        return replace(new, model=new.model | {name: self.model[name] for name in _LANGUAGES if name in self.model})

    def continuing(self, config: Any) -> "Settings":
        """The same, with the languages of the model that is fine-tuned, unless others are given."""
        return replace(self, model={name: getattr(config, name) for name in _LANGUAGES} | self.model)

    def with_local_settings_of(self, other: "Settings") -> "Settings":
        """For another process, which has its own rank and may have its own path to the folder."""
        return replace(self, trainer=self.trainer | {n: x for n, x in other.trainer.items() if LOCAL.fullmatch(n)})

    @classmethod
    def _over(cls, built_in: dict[str, Any], given: dict[str, Any], flags: dict[str, Any]) -> "Settings":
        merged = _adapt(built_in, given, flags)
        _check_together(merged, flags)
        groups = {name: find_setting(name, flags.get("model_class")).group for name in merged}
        run, model, trainer = (
            {name: merged[name] for name in merged if groups[name] == group} for group in ("run", "model", "trainer")
        )
        bleu_tokenizer(run.get("tokenize"), None)
        if "model_name_or_path" not in run:
            if model.get("shared_vocabulary") and "source_vocab_size" not in flags:
                model["source_vocab_size"] = model["vocab_size"]
            model.setdefault("readout_size", model["embedding_size"])
            model.setdefault("tie_word_embeddings", model["readout_size"] == model["embedding_size"])
            config = make_config(import_model_class(flags.get("model_class")), model)
            model = {name: getattr(config, name) for name in config.architecture_fields()} | model
        if "max_steps" not in merged and "num_train_epochs" not in merged:
            trainer |= (
                {"num_train_epochs": run["max_epochs"]} if "max_epochs" in run else {"max_steps": _UNLIMITED_STEPS}
            )
        if metric := trainer.get("metric_for_best_model"):
            trainer.setdefault("greater_is_better", METRICS[metric.removeprefix("eval_")])
        # On a processor, the Trainer allows bf16 and several processes only with `use_cpu`.
        use_cpu = trainer.setdefault("use_cpu", defaults_to_cpu())
        bf16 = use_cpu and has_fast_bf16() and not asks_for_fp16(trainer.get("fp16"), None)
        return cls(flags, given, RunSettings(**run), model, _TRAINER_DEFAULTS | {"bf16": bf16} | trainer)

    @property
    def data_seed(self) -> int:
        return self.trainer.get("data_seed", self.trainer["seed"])

    @property
    def keeps_best(self) -> bool:
        return self.trainer.get("load_best_model_at_end", True)

    def used(self) -> dict[str, Any]:
        """Every setting that was given or has a default of ours, without the Hub's token."""
        used = {**vars(self.run), **self.model, **self.trainer, "hub_token": None}
        return {name: value for name, value in used.items() if value is not None and value != _UNLIMITED_STEPS}

    def as_recipe(self) -> dict[str, Any]:
        """The settings that repeat this run. What was chosen to suit the machine or the language is chosen anew."""
        unset = {"bf16", "use_cpu", "encoding", "num_train_epochs"} - self.given.keys()  # the last is `max_epochs`
        if self.run.model_name_or_path:
            unset |= having("of_vocabulary") | {"num_beams"} - self.given.keys()
        recipe = {name: value for name, value in self.used().items() if not (name in unset or LOCAL.fullmatch(name))}
        asked = self.given | ({} if self.given["recipe"] == "quick" else read_recipe(self.given["recipe"]))
        chosen = [name for name in recipe if name in having("fitted") and name not in asked]
        return recipe | ({CHOSEN: chosen} if chosen and self.run.fit_to_corpus else {})


def make_config(model_class: Any, fields: Mapping[str, Any]) -> Any:
    """The model's config, or an `InputError`."""
    try:
        return model_class.config_class(**fields)
    except ValueError as error:
        raise InputError(str(error)) from error


def _plain(name: str, value: Any) -> Any:
    if name == "model_class" and isinstance(value, type):
        return f"{value.__module__}:{value.__qualname__}"
    if name == "corpus_weights":
        return list(value) if isinstance(value, Iterable) else [value]
    if name == "tags":
        return [value] if isinstance(value, str) else list(value)
    if name.endswith("_file"):
        given = [value] if isinstance(value, str | os.PathLike) else list(value)
        if all(isinstance(each, str | os.PathLike) for each in given):
            files = [os.fspath(path) for path in given]
            is_several = name != "test_file" and files[1:] and all(extension(Path(path)) in READERS for path in files)
            is_several = is_several and not holds_app_pairs([*map(Path, files)])
            return [[path] for path in files] if is_several else files
        if not all(given):
            raise InputError(f"{name} has a corpus with no file. Remove it.")
        corpora = [files for each in given for files in corpus_files(_plain(name, each))]
        return corpora if len(corpora) > 1 else corpora[0]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _override(lower: dict[str, Any], upper: dict[str, Any]) -> dict[str, Any]:
    void = {other for name in upper for other in (TABLE[name].replaces if name in TABLE else ())}
    if upper.get("tokenization", "letter") != "letter":  # letters are for words, and leave phones whole
        void.add("target_tokenization")
    if lower.get("tie_word_embeddings") and {"embedding_size", "readout_size"} & upper.keys():
        void |= {"readout_size", "tie_word_embeddings"}
    before, after = ([layer.get(name) for name in _TRAINING_CORPUS] for layer in (lower, upper))
    if any(before) and any(after) and before != after:
        void |= having("of_corpus") | set(lower.get(CHOSEN, ()))
        void |= {"readout_size"} if "embedding_size" in void and lower.get("tie_word_embeddings") else set()
        if lost := sorted(having("of_corpus") & lower.keys() - upper.keys() - set(_TRAINING_CORPUS)):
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


def _fixed_when_fine_tuning(flags: dict[str, Any]) -> set[str]:
    """The settings of a recipe that a saved model brings itself."""
    config_class = import_model_class(flags.get("model_class")).config_class
    return {*config_class.architecture_fields(), *having("of_vocabulary")} - flags.keys()


def _for_a_new_model(given: dict[str, Any], flags: dict[str, Any]) -> bool:
    """Whether the user's recipe sets sizes or a vocabulary."""
    return bool(_fixed_when_fine_tuning(flags) & given.keys() - {"case_marks", "joiners"})


def _adapt(built_in: dict[str, Any], given: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """The user's `given` settings over a built-in recipe, which is written for a new model of its own width."""
    merged, scale = _override(built_in, given), 1.0
    if "learning_rate" not in given:
        if merged["optim"] != built_in["optim"]:
            merged["learning_rate"] = LEARNING_RATES.get(merged["optim"], _STOCK_RATE)
        widths = [max(each["hidden_size"], each["encoder_hidden_size"], 1) for each in (built_in, merged)]
        scale = min(1, widths[0] / widths[1])
    if merged.get("attention") == "none" and "guided_alignment" not in given:
        merged.pop("guided_alignment", None)
    if _ONE_MEMBER & merged.keys() and "members" not in flags:
        merged.pop("members", None)
    if merged.get("model_name_or_path"):
        void = _fixed_when_fine_tuning(flags)
        if given["recipe"] == "quick":
            void |= {"dropout", "dropout_warmup_epochs"} - given.keys()
        merged = {name: value for name, value in merged.items() if name not in void}
        chosen = "learning_rate" in (flags if _for_a_new_model(given, flags) else given)
        scale = 1 if chosen else _FINE_TUNING_RATE
    if merged["optim"] != "adadelta":  # which finds its own step sizes
        merged["learning_rate"] *= scale
    return merged


def _check_together(given: dict[str, Any], flags: dict[str, Any]) -> None:
    check_required(given)
    if "max_epochs" in flags and given.keys() & {"max_steps", "num_train_epochs"}:
        raise InputError("--max_epochs is for a run that is budgeted in minutes alone. Use --num_train_epochs.")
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
    if given.get("optim") in LEARNING_RATES and "optim_args" in given:
        raise InputError(f"--optim {given['optim']} takes no --optim_args.")
    if given.get("members", 1) > 1 and (names := _ONE_MEMBER & given.keys()):
        raise InputError(f"--members joins new networks of the stock class. Leave it out, or --{min(names)}.")
    if (members := given.get("members", 1)) > 1 and members * given["hidden_size"] > _WIDEST_ENSEMBLE:
        raise InputError(
            f"{members} members would make a network over {_WIDEST_ENSEMBLE:,} wide. Give fewer --members."
        )
    if "model_name_or_path" in given and (names := having("of_vocabulary") & given.keys()):
        raise InputError(f"--{min(names)} cannot be used with --model_name_or_path, which brings its own vocabulary.")
