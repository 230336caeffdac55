"""Scores a model in memory on held-out pairs, for all three stages of a run."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from statistics import fmean
from typing import Any

from ..evaluation.metrics import score_translations
from ..runtime import line_translator
from ..runtime.errors import InputError
from ..text.engine import MAX_LENGTH
from ..translation.translator import Translator

Pair = tuple[int, str, str]  # its line, source and target
Scores = dict[str, dict[str, float]]  # by corpus

MAX_COMPARED = 1000  # pairs of each corpus, before and after fine-tuning
AS_ONE_SENTENCE: dict[str, Any] = {"split": False, "max_source_length": MAX_LENGTH}  # as training reads a pair
_FULL_VOTE = 100  # pairs. A corpus with fewer counts for less in the mean


@contextmanager
def without_notices() -> Iterator[None]:
    """A model in training often runs on to the length limit, and a notice for each line would bury the log."""
    before, line_translator.logger.disabled = line_translator.logger.disabled, True
    try:
        yield
    finally:
        line_translator.logger.disabled = before


def fast_translator(model: Any, tokenizer: Any, **options: Any) -> Translator:
    """In fp32, by the faster engine if it serves."""
    with suppress(InputError):
        return Translator(model, tokenizer, engine="onnx", **options)
    return Translator(model, tokenizer, **options)


def mean_score(scores: Scores, metric: str) -> float:
    votes = [min(corpus["pairs"], _FULL_VOTE) for corpus in scores.values()]
    return fmean((corpus[metric] for corpus in scores.values()), votes)


def score_each(model: Any, tokenizer: Any, corpora: Mapping[str, Sequence[Pair]], tokenize: str) -> Scores:
    """By greedy search, on an even sample of each corpus."""
    translator, found = fast_translator(model, tokenizer, num_beams=1, **AS_ONE_SENTENCE), {}
    for name, pairs in corpora.items():
        _, sources, targets = zip(*pairs[:: -(-len(pairs) // MAX_COMPARED)], strict=True)
        with without_notices():
            scores = score_translations(translator.translate(sources), list(targets), tokenize)
        found[name] = {key: score for key, score in scores.items() if not isinstance(score, str)}
    return found
