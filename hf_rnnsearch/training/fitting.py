"""The settings that a corpus chooses for itself. docs/little-data.md lists them, and how they were measured."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

import regex

from ..data.report import total_words
from .corpora import Part

_SAMPLE = 2000  # pairs, spread evenly
_MOST_SYMBOLS, _LONGEST_SYMBOL, _USES_A_SYMBOL = 300, 3.0, 5  # that differ; their mean characters; their mean uses
_LONGEST_WORD = 30  # characters, in the median
_ENDS_SENTENCE = regex.compile(r"\p{Sentence_Terminal}\W*$")

_FEW_WORDS, _MANY_WORDS, _MANY_SPELLINGS = 200_000, 1_000_000, 30_000
_FOR_SPELLINGS = {
    "guided_alignment": 1.0,
    "hidden_size": 128,
    "attention_size": 64,
    "max_tokens": 500,
    "learning_rate": 0.02,
    "metric_for_best_model": "cer",
}
# Epochs, and the size below which a corpus is given more of them, since it takes as many steps to learn anything.
_SPELLING_EPOCHS, _SENTENCE_EPOCHS = (40, 800), (20, 12_000)
_MOST_EPOCHS = 300
_SPELLING_DECAY = 0.4  # of the weights, at that size or less. Three times as much stops all learning


def _is_symbols(texts: Sequence[str]) -> bool:
    """A few short tokens with spaces between them, as phones are written."""
    counts = Counter(symbol for text in texts for symbol in text.split())
    characters = sum(len(symbol) * count for symbol, count in counts.items())
    repeat = len(counts) <= min(_MOST_SYMBOLS, counts.total() / _USES_A_SYMBOL)
    is_prose = 5 * sum(bool(_ENDS_SENTENCE.search(text)) for text in texts) > len(texts)
    return repeat and not is_prose and 2 * len(texts) < counts.total() >= characters / _LONGEST_SYMBOL


def _is_words(texts: Sequence[str]) -> bool:
    """Words or names. A sentence without spaces is told by its length or its stop."""
    short = (
        len(text.split()) <= 1 and len(text) <= _LONGEST_WORD and not _ENDS_SENTENCE.search(text) for text in texts
    )
    return sum(short) > 0.7 * len(texts)


def tokenizations(parts: Sequence[Part], usual: str) -> dict[str, str]:
    """Symbols are tokens as they stand, and a list of words is read letter by letter."""
    every = max(1, sum(part.report.pairs for part in parts) // _SAMPLE)
    sides = list(zip(*itertools.islice(itertools.chain(*(part.corpus for part in parts)), 0, None, every), strict=True))
    symbols = list(map(_is_symbols, sides))
    spelled = [_is_words(side) for side in sides]
    if any(spelled) and all(is_symbols or is_words for is_symbols, is_words in zip(symbols, spelled, strict=True)):
        usual = "letter"
    source, target = ("symbol" if is_symbols else usual for is_symbols in symbols)
    return {"tokenization": source} | ({"target_tokenization": target} if target != source else {})


def _size(parts: Sequence[Part], weights: Sequence[float] | None, spelled: bool) -> float:
    """An epoch's pairs if they are `spelled`, or else its words. With weights, the first corpus to run out ends it."""
    reports = [part.report for part in parts]
    sizes = [
        each.pairs if spelled else max(map(total_words, (each.source_words, each.target_words))) for each in reports
    ]
    return (
        min(size * sum(weights) / weight for size, weight in zip(sizes, weights, strict=True))
        if weights
        else sum(sizes)
    )


def for_size(parts: Sequence[Part], weights: Sequence[float] | None, kinds: dict[str, str]) -> dict[str, Any]:
    """Nothing for a large corpus, which `quick` suits as it is."""
    spelled = kinds["tokenization"] in ("letter", "symbol")
    size = _size(parts, weights, spelled)
    if size >= (_MANY_SPELLINGS if spelled else _MANY_WORDS):
        return {}
    if size >= _FEW_WORDS:
        return {"guided_alignment": 0.2}
    epochs, usual = _SPELLING_EPOCHS if spelled else _SENTENCE_EPOCHS
    stop = {"max_epochs": min(_MOST_EPOCHS, round(epochs * max(1, usual / size)))}
    if not spelled:
        return stop | {"guided_alignment": 0.5}
    return stop | _FOR_SPELLINGS | {"weight_decay": round(_SPELLING_DECAY * min(1, usual / size) ** 0.5, 2)}
