"""The settings that a run takes: our own, the model's and the Trainer's, under one set of names."""

import copy
import difflib
from argparse import SUPPRESS, Action
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, make_dataclass
from functools import cache
from typing import Any, Literal, get_type_hints

from transformers import HfArgumentParser, Seq2SeqTrainingArguments

from ..model.configuration_rnnsearch import RNNSearchConfig
from ..runtime.errors import InputError
from .folder import SINCE_FORMAT_2
from .optimizers import OPTIMIZERS

Tokenization = Literal["bpe", "word", "char", "letter", "symbol"]  # written out, for the help to read without torch


def _option(help: str, default: Any = None, **metadata: Any) -> Any:
    return field(default=default, metadata={"help": help, **metadata})


@dataclass
class RunArguments:
    """The data, the vocabulary and the budget."""

    recipe: str | None = _option(
        "quick (the default), best, paper, transliteration, a YAML file, or a model's folder. Flags override it."
    )
    train_file: list[str] | None = _option(
        "A training corpus: one file of pairs, or two parallel files. Repeat it for more."
    )
    validation_file: list[str] | None = _option(
        "A validation corpus. Repeat it for more. By default, pairs are held out from training."
    )
    corpus_weights: list[float] | None = _option("Each training corpus's share of the batches (default: by its size).")
    test_file: list[str] | None = _option("A corpus on which to score the final model, for its card.")
    dataset_name: str | None = _option("A `datasets` name or folder, instead of --train_file.")
    dataset_config_name: str | None = _option("The data set's configuration.")
    cache_dir: str | None = _option("Where `datasets` keeps its downloads.")
    source_column: str | None = _option("The source's column: a name, or a number from 1.")
    target_column: str | None = _option("The target's column.")
    encoding: str = _option("Of text files (default: utf-8).", "utf-8")
    delimiter: str | None = _option("Of a table, where it cannot be told from the file.")
    data_notes: str | None = _option("For the card: what the corpus is, whose it is, and its terms.")
    max_train_samples: int | None = _option("Use only the first so many pairs of each training corpus.")
    max_eval_samples: int | None = _option("The same for each validation corpus.")
    max_source_length: int = _option("Leave out, and list, pairs with more source tokens (default: 1024).", 1024)
    max_target_length: int = _option("The same for target tokens (default: 1024).", 1024)
    tokenization: Tokenization = _option("The kind of token (default: one that suits the corpus).", "bpe")
    target_tokenization: Tokenization | None = _option("The target's kind of token, if it differs.")
    min_frequency: int | None = _option("How often a word (default: 1) or a merge (default: 8) must occur.")
    lowercase: bool = _option("Let the tokenizer lowercase both sides, as suits alignment.", False)
    case_marks: bool = _option("Lowercase subwords and mark their capitals (default: the recipe's).", False)
    protect: bool = _option("Teach the model to keep numbers, placeholders and names (default: the recipe's).", False)
    teach_terms: bool = _option("Teach the model to place a glossary's terms (default: the recipe's).", False)
    fit_length_penalty: bool = _option("Fit the length penalty when the run ends (default: the recipe's).", False)
    model_name_or_path: str | None = _option("Continue from this saved model.")
    grow_vocabulary: bool = _option(
        "Give that model the tokens that the new text needs (default: the recipe's).", False
    )
    fit_to_corpus: bool = _option(
        "Let the corpus choose tokens, sizes and when to stop (default: the recipe's).", False
    )
    max_minutes: float | None = _option(
        "Time for the whole run (default: the recipe's, unless steps or epochs are given)."
    )
    max_epochs: float | None = _option("End a timed run early, after so many epochs (default: by the corpus's size).")
    max_tokens: int | None = _option("Tokens in each process's batch, instead of --per_device_train_batch_size.")
    sort_window: int | None = _option("Sort pairs by length within so many batches (default: all of them).")
    summed_loss: bool = _option("Take the gradient of the loss summed over the batch, not of its mean.", False)
    dropout_warmup_epochs: float = _option("Raise dropout from zero to --dropout over so many epochs.", 0.0)
    num_beams: int = _option("The beam's width that is saved with the model (default: 5).", 5)
    tokenize: str | None = _option("sacreBLEU's tokenizer (default: 13a, or one that suits the target language).")
    tuned: bool = _option("Compute the loss by the tuned path, which equals the plain one (default: true).", True)


# The config's fields that have a help text.
ModelArguments = make_dataclass(
    "ModelArguments",
    [(f.name, f.type, _option(f.metadata["help"], f.default)) for f in fields(RNNSearchConfig) if "help" in f.metadata],
)

_GROUPS = RunArguments, ModelArguments, Seq2SeqTrainingArguments


def names(arguments: Any) -> set[str]:
    return {each.name for each in fields(arguments) if each.init}


def add_flags(parser: Any) -> None:
    """Give a parser a flag for each setting. Only the flags that are given reach its result."""
    for arguments in _GROUPS:
        types = get_type_hints(arguments)
        for each in (copy.copy(each) for each in fields(arguments) if each.init):
            each.type = types[each.name]
            HfArgumentParser._parse_dataclass_field(parser, each)
            if each.name in SINCE_FORMAT_2:
                parser.add_argument(f"--no_{each.name}", dest=each.name, action="store_false", help="The opposite.")
    for action in parser._actions:
        action.default, action.required = SUPPRESS, False
        if action.dest == "optim":
            action.choices = [*OPTIMIZERS, *action.choices]


@cache
def flag_actions() -> dict[str, Action]:
    """Each setting's flag, which knows its type and choices."""
    parser = HfArgumentParser(add_help=False)
    add_flags(parser)
    return {action.dest: action for action in reversed(parser._actions)}  # `--no_tuned` comes after `--tuned`


def make_config(settings: Mapping[str, Any]) -> RNNSearchConfig:
    """The model's config, or an `InputError`."""
    try:
        return RNNSearchConfig(**settings)
    except ValueError as error:
        raise InputError(str(error)) from error


def suggestion(name: str, known: Iterable[str]) -> str:
    return "".join(f" Did you mean {other}?" for other in difflib.get_close_matches(name, list(known), 1))


def check_name(name: str) -> None:
    if name not in flag_actions():
        raise InputError(f"There is no setting called {name}.{suggestion(name, flag_actions())}")
