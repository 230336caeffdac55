"""The settings that a corpus chooses for itself. docs/little-data.md lists them, and how they were measured."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import Any

import regex

from ...engines.loading import Loaded
from ...runtime.cores import workers
from ..settings.recipes import read_recipe
from ..settings.resolving import Settings, built_in_recipe
from ..settings.table import having
from .adapting import changed_sides
from .corpora import Summary

logger = logging.getLogger(__name__)

_MAX_SYMBOLS, _LONGEST_SYMBOL, _USES_A_SYMBOL = 300, 3.0, 5  # that differ; their mean characters; their mean uses
_LONGEST_WORD = 30  # characters, in the median
_ENDS_SENTENCE = regex.compile(r"\p{Sentence_Terminal}\W*$")

_FEW_WORDS, _MANY_WORDS, _MANY_SPELLINGS = 200_000, 1_000_000, 30_000
_FOR_SPELLINGS = {
    "guided_alignment": 1.0,
    "hidden_size": 128,
    "attention_size": 64,
    "max_tokens": 500,
    "learning_rate": 0.05,
    "weight_decay": 0.1,
    "dropout": 0.25,
    "muon_block_size": 128,
    "members": 4,
    "metric_for_best_model": "cer",
}
_FOR_MANY_WORDS = {"guided_alignment": 0.1, "sampled_softmax": 1000, "int16": True}
# The minutes times the workers, and the words, that a wider network needs to repay its slower steps.
_FOR_HOURS, _FOR_DAYS = (120, 3_000_000), (600, 10_000_000)
_MEDIUM = {
    **dict.fromkeys(["source_vocab_size", "vocab_size"], 12_000),
    **dict.fromkeys(["embedding_size", "encoder_hidden_size"], 192),
    "hidden_size": 320,
    "max_tokens": 2000,
    "learning_rate": 0.02,
    "weight_decay": 0.03,
}
# A worker with fewer tokens spends its time on what does not shrink with its share, such as a gradient for each weight.
_WORKER_TOKENS, _MAX_GROWTH = 600, 8
# Adam takes a full step however faint the gradient, and so wears away the words that a new corpus lacks.
_FOR_ADAPTING = {"adam_epsilon": 3e-4}
# Epochs, and the size below which a corpus is given more of them, since it takes as many steps to learn anything.
_SPELLING_EPOCHS, _SENTENCE_EPOCHS = (28, 800), (20, 12_000)
_MAX_EPOCHS = 300
_FEWER_EPOCHS = 0.3  # a longer word list needs fewer, by this power of its size. Its time goes to more members


def _is_symbols(texts: Sequence[str]) -> bool:
    """A few short tokens with spaces between them, as phones are written."""
    counts = Counter(symbol for text in texts for symbol in text.split())
    characters = sum(len(symbol) * count for symbol, count in counts.items())
    repeat = len(counts) <= min(_MAX_SYMBOLS, counts.total() / _USES_A_SYMBOL)
    is_prose = 5 * sum(bool(_ENDS_SENTENCE.search(text)) for text in texts) > len(texts)
    return repeat and not is_prose and 2 * len(texts) < counts.total() >= characters / _LONGEST_SYMBOL


def _is_words(texts: Sequence[str], may_have_spaces: bool) -> bool:
    """Words or names. A sentence without spaces is told by its length or its stop."""
    short = (text for text in texts if len(text) <= _LONGEST_WORD and not _ENDS_SENTENCE.search(text))
    return sum(may_have_spaces or len(text.split()) == 1 for text in short) > 0.7 * len(texts)


def tokenizations(summary: Summary, usual: str) -> dict[str, str]:
    """Symbols are tokens as they stand, and a list of words is read letter by letter."""
    sides = list(zip(*summary.sample, strict=True))
    symbols = list(map(_is_symbols, sides))
    spelled = [not symbolic and _is_words(side, any(symbols)) for side, symbolic in zip(sides, symbols, strict=True)]
    if any(spelled) and all(is_symbols or is_words for is_symbols, is_words in zip(symbols, spelled, strict=True)):
        usual = "letter"
    source, target = ("symbol" if is_symbols else usual for is_symbols in symbols)
    return {"tokenization": source} | ({"target_tokenization": target} if target != source else {})


def _sizes(summary: Summary, weights: Sequence[float] | None, spelled: bool) -> tuple[float, float]:
    """The pairs if they are `spelled`, or else the words: in all, and in an epoch, which weights can shorten."""
    sizes = [pairs if spelled else max(words) for pairs, *words in summary.sizes]
    weights = weights or sizes
    return sum(sizes), min(size * sum(weights) / weight for size, weight in zip(sizes, weights, strict=True))


def for_size(summary: Summary, weights: Sequence[float] | None, spelled: bool, is_new: bool = True) -> dict[str, Any]:
    """A new model has all its corpora to learn. For one that is fine-tuned, only the most repeated is new."""
    total, epoch = _sizes(summary, weights, spelled)
    if (size := total if is_new else epoch) >= (_MANY_SPELLINGS if spelled else _MANY_WORDS):
        return {} if spelled else dict(_FOR_MANY_WORDS)
    if size >= _FEW_WORDS:
        return {"guided_alignment": 0.2}
    usual_epochs, usual = _SPELLING_EPOCHS if spelled else _SENTENCE_EPOCHS
    epochs = min(_MAX_EPOCHS, usual_epochs * max(usual / size, (usual / size) ** _FEWER_EPOCHS if spelled else 1))
    return {"max_epochs": round(epochs * size / epoch)} | (_FOR_SPELLINGS if spelled else {"guided_alignment": 0.5})


def _batch_for_machine(tokens: int, on_cpu: bool) -> int:
    """A timed run on a large corpus is held back by speed, so its batch grows with the workers, and on a GPU."""
    return min(max(tokens, _WORKER_TOKENS * workers()), _MAX_GROWTH * tokens) if on_cpu else _MAX_GROWTH * tokens


def _for_budget(minutes: float, summary: Summary, on_cpu: bool) -> dict[str, Any]:
    """The sizes for a large corpus. A GPU counts as the most workers that a batch is grown for."""
    work, words = minutes * (workers() if on_cpu else 2 * _MAX_GROWTH), _sizes(summary, None, False)[0]
    if work >= _FOR_DAYS[0] and words >= _FOR_DAYS[1]:
        return {name: value for name, value in read_recipe("general").items() if name in having("fitted")}
    return _MEDIUM if work >= _FOR_HOURS[0] and words >= _FOR_HOURS[1] else {}


def fitted_recipe(settings: Settings, summary: Summary, start: Loaded | None) -> dict[str, Any]:
    """The run's built-in recipe, with what its training corpora choose. `start` is the model that it continues."""
    name = settings.given["recipe"]
    plain = built_in_recipe(name)
    if not settings.given.get("fit_to_corpus", plain["fit_to_corpus"]):
        return plain
    by_letters = "letter" in (settings.given.get("tokenization"), plain["tokenization"])
    kinds = tokenizations(summary, "letter" if by_letters else plain["tokenization"])
    fitted = for_size(summary, settings.run.corpus_weights, kinds["tokenization"] in ("letter", "symbol"), not start)
    if "sampled_softmax" in fitted and name == "quick" and settings.run.max_minutes:
        fitted |= _for_budget(settings.run.max_minutes, summary, settings.trainer["use_cpu"])
    if "optim" in settings.given:  # for which these were not chosen
        fitted = {key: value for key, value in fitted.items() if key not in ("learning_rate", "weight_decay")}
    if not settings.run.max_minutes or "hidden_size" in settings.given:  # members are a use for spare minutes
        fitted.pop("members", None)
    if "greater_is_better" in settings.given:
        fitted.pop("metric_for_best_model", None)
    if start:  # it has its sizes and its kind of token, and its attention is learned
        recipe = plain | {name: fitted[name] for name in fitted.keys() & {"max_epochs"}}
        recipe |= {} if any(changed_sides(start[0].config, settings.model)) else _FOR_ADAPTING
    else:
        recipe = built_in_recipe(name, fitted) | kinds
        if "sampled_softmax" in fitted and "max_tokens" in recipe and settings.run.max_minutes:
            recipe["max_tokens"] = _batch_for_machine(recipe["max_tokens"], settings.trainer["use_cpu"])
    used = settings.over(recipe).used()
    chosen = (f"{key} {value}" for key, value in recipe.items() if plain.get(key) != value == used.get(key))
    if listed := ", ".join(chosen):
        logger.info(f"Chosen to suit the corpus: {listed}")
    return recipe
